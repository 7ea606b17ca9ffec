#include "io/formats/exodus/elements.h"

#include "kernels/base/host.h"

#include <stdlib.h>
#include <strings.h>

// What a side set can name.
enum { RIM = 1, OWN_FACES = 2, SHELL = RIM | OWN_FACES };

typedef struct {
  const char *word;
  size_t letters; // How many letters of a spelling must match.
  int linear, sides;
} element_word;

// A writer takes the first that suits.
static const element_word words[] = {
    {"TETRA", 3, MP_TET, RIM},
    {"TET", 3, MP_TET, RIM},
    {"HEX", 3, MP_HEX, RIM},
    {"WEDGE", 3, MP_WEDGE, RIM},
    {"PYRAMID", 3, MP_PYRAMID, RIM},
    {"SHELL", 3, MP_QUAD, SHELL},
    {"QUADSHELL", 5, MP_QUAD, SHELL},
    {"QUAD", 3, MP_QUAD, RIM},
    {"TRISHELL", 4, MP_TRIANGLE, SHELL},
    {"TRI", 3, MP_TRIANGLE, RIM},
    {"TRIANGLE", 3, MP_TRIANGLE, RIM},
    {"SHELL", 3, MP_TRIANGLE, SHELL},
    {"BAR", 3, MP_LINE, OWN_FACES},
    {"BEAM", 3, MP_LINE, OWN_FACES},
    {"TRUSS", 3, MP_LINE, OWN_FACES},
    {"ROD", 3, MP_LINE, OWN_FACES},
    {"EDGE", 3, MP_LINE, RIM},
    {"SHELL", 3, MP_LINE, SHELL},
    {"SPHERE", 3, MP_VERTEX, OWN_FACES},
    {"CIRCLE", 3, MP_VERTEX, OWN_FACES},
};

static const int wedge_order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 14, 9, 10, 11, 15, 16, 17};
static const int hex_order[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 16, 17,
                                18, 19, 12, 13, 14, 15, 23, 24, 25, 26, 21, 22, 20};

typedef struct {
  int type;
  const int *order;
  int wider[3]; // The widths of elements that add nodes within faces or the cell to its own.
} element_shape;

static const element_shape shapes[] = {
    {MP_VERTEX, NULL, {0}},
    {MP_LINE, NULL, {0}},
    {MP_LINE3, NULL, {0}},
    {MP_TRIANGLE, NULL, {4}},
    {MP_TRIANGLE6, NULL, {0}},
    {MP_TRIANGLE7, NULL, {0}},
    {MP_QUAD, NULL, {5}},
    {MP_QUAD8, NULL, {0}},
    {MP_QUAD9, NULL, {0}},
    {MP_TET, NULL, {5, 8}},
    {MP_TET10, NULL, {11, 14, 15}},
    {MP_PYRAMID, NULL, {0}},
    {MP_PYRAMID13, NULL, {14, 18, 19}},
    {MP_WEDGE, NULL, {0}},
    {MP_WEDGE15, wedge_order, {16, 20, 21}},
    {MP_WEDGE18, wedge_order, {0}},
    {MP_HEX, NULL, {9}},
    {MP_HEX20, hex_order, {21}},
    {MP_HEX27, hex_order, {0}},
};

// The place in mp_solids of each side.
static const int8_t solid_sides[4][6] = {
    {1, 2, 3, 0}, {2, 3, 4, 5, 0, 1}, {2, 3, 4, 0, 1}, {1, 2, 3, 4, 0}};

static const element_shape *find_shape(int linear, int64_t width) {
  for (const element_shape *shape = shapes; shape < shapes + MP_COUNT_OF(shapes); shape++) {
    bool fits = mp_shape_of(shape->type).corners == width;
    for (int at = 0; at < MP_COUNT_OF(shape->wider) && shape->wider[at]; at++)
      fits |= shape->wider[at] == width;
    if (fits && mp_shape_of(shape->type).linear == linear)
      return shape;
  }
  return NULL;
}

static void number_sides(mp_exodus_element *element, int sides) {
  const int linear = mp_shape_of(element->type).linear;
  if (sides & OWN_FACES) {
    element->sides[element->side_count++] = MP_FRONT;
    element->sides[element->side_count++] = MP_BACK;
  }
  for (int at = 0; sides & RIM && at < mp_count_sides(element->type, element->length); at++)
    element->sides[element->side_count++] =
        (int8_t)(mp_type_is_solid(linear) ? solid_sides[mp_solid_of(linear) - mp_solids][at] : at);
}

mp_exodus_element mp_exodus_identify(const char *spelling, int64_t width, int axes) {
  for (const element_word *word = words; word < words + MP_COUNT_OF(words); word++) {
    const element_shape *shape = find_shape(word->linear, width);
    if (!shape || strncasecmp(spelling, word->word, word->letters) != 0)
      continue;
    mp_exodus_element element = {shape->type, mp_shape_of(shape->type).corners, shape->order,
                                 .is_shell = word->sides == SHELL};
    number_sides(&element, word->linear == MP_TRIANGLE && axes == 3 ? SHELL
                           : word->linear == MP_LINE && axes == 1   ? RIM
                                                                    : word->sides);
    return element;
  }
  return (mp_exodus_element){0};
}

bool mp_exodus_is_spelling_of(const char *spelling, int type) {
  const mp_type_shape shape = mp_shape_of(type);
  for (const element_word *word = words; word < words + MP_COUNT_OF(words); word++) {
    MP_HOST_SCRATCH char *counted = mp_format("%s%d", word->word, shape.corners);
    if (strcasecmp(spelling, word->word) == 0 || strcasecmp(spelling, counted) == 0)
      return mp_exodus_identify(spelling, shape.corners, 3).type == type;
  }
  return false;
}

char *mp_exodus_spell(int type, bool has_own_faces) {
  const mp_type_shape shape = mp_shape_of(type);
  const element_shape *known = find_shape(shape.linear, shape.corners);
  if (!known || known->type != type)
    return NULL;
  if (type == MP_VERTEX)
    return mp_text_copy("SPHERE");
  const element_word *word = words;
  while (word->linear != shape.linear ||
         (!mp_type_is_solid(shape.linear) && (word->sides != RIM) != has_own_faces))
    word++;
  return mp_format("%s%d", word->word, shape.corners);
}

int mp_exodus_side_number(const mp_exodus_element *element, int side) {
  for (int at = 0; at < element->side_count; at++)
    if (element->sides[at] == side)
      return at + 1;
  return 0;
}
