#include "io/formats/vtk_xml/arrays.h"

#include "io/dataset/derived.h"
#include "io/dataset/stored.h"
#include "io/text/words.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <strings.h>

static bool is_array_of_step(const mp_vtk_document *document, const xmlNode *node) {
  const char *name = node->type == XML_ELEMENT_NODE ? (const char *)node->name : "";
  if (strcmp(name, "DataArray") != 0 && strcmp(name, "Array") != 0)
    return false;
  int count;
  MP_HOST_SCRATCH double *steps = mp_vtk_list(document, node, "TimeStep", &count);
  for (int at = 0; at < count; at++)
    if (steps[at] == (double)MP_MAX(document->source->timeline.step, 0))
      return true;
  return count == 0;
}

static const xmlNode *find_from(const mp_vtk_document *document, const xmlNode *node) {
  while (node && !is_array_of_step(document, node))
    node = node->next;
  return mp_failed() ? NULL : node;
}

const xmlNode *mp_vtk_first_array(const mp_vtk_document *document, const xmlNode *group) {
  return group ? find_from(document, group->children) : NULL;
}

const xmlNode *mp_vtk_next_array(const mp_vtk_document *document, const xmlNode *array) {
  return find_from(document, array->next);
}

const xmlNode *mp_vtk_find_array(const mp_vtk_document *document, const xmlNode *group,
                                 const char *name) {
  const xmlNode *array = mp_vtk_first_array(document, group);
  while (array && strcmp(mp_vtk_text(array, "Name"), name) != 0)
    array = mp_vtk_next_array(document, array);
  return array;
}

bool mp_vtk_number_type(const xmlNode *array, mp_number_type *type) {
  for (*type = MP_INT8; *type <= MP_FLOAT64; ++*type)
    if (strcasecmp(mp_vtk_text(array, "type"), mp_number_name(*type)) == 0)
      return true;
  return false;
}

bool mp_vtk_has_strings(const xmlNode *array) {
  return strcasecmp(mp_vtk_text(array, "type"), "String") == 0;
}

static const mp_dataset *open_appended(const mp_vtk_document *document, const xmlNode *array,
                                       const char *label, mp_number_type type) {
  if (document->skeleton.appended_start == 0)
    MP_VTK_REFUSE(document, array, "this array needs AppendedData that starts with \"_\"");
  mp_vtk_stream stream = {document->file, .is_base64 = document->appends_base64};
  stream.file.start =
      document->skeleton.appended_start + mp_vtk_count(document, array, "offset", -1);
  return mp_failed() ? NULL : mp_vtk_binary_dataset(label, stream, document->layout, type);
}

static const mp_dataset *open_ascii(mp_source *source, mp_text_file text, const char *label,
                                    mp_number_type type) {
  const mp_text_index *words = mp_words_index(source, text, 0);
  return mp_words_dataset(words, label,
                          (mp_word_table){.rows = mp_text_index_total(words, 0),
                                          .columns = 1,
                                          .stride = 1,
                                          .type = mp_number_is_real(type) ? type : MP_INT64});
}

static const mp_dataset *open_inline(const mp_vtk_document *document, const xmlNode *array,
                                     const char *label, mp_number_type type) {
  const mp_vtk_tag *tag = mp_vtk_tag_of(array);
  const mp_text_file text = {document->file.pool, document->file.file, tag->text_start,
                             tag->text_end};
  const char *format = mp_vtk_text(array, "format");
  if (tag->has_split_text)
    MP_VTK_REFUSE(document, array, "a comment or an element lies among this array's values");
  else if (text.start == text.end)
    return mp_dataset_of_memory(text.pool, label, type, NULL, 0);
  else if (strcasecmp(format, "binary") == 0)
    return mp_vtk_binary_dataset(label, (mp_vtk_stream){text, .is_base64 = true}, document->layout,
                                 type);
  else if (!*format || strcasecmp(format, "ascii") == 0)
    return open_ascii(document->source, text, label, type);
  MP_VTK_REFUSE(document, array, "the format \"%.40s\" is not ascii, binary or appended", format);
  return NULL;
}

// As in "file: Cells/offsets". A file of several pieces has the piece's number there too.
static char *label_of(const mp_vtk_document *document, const xmlNode *array) {
  const char *name = mp_vtk_text(array, "Name");
  MP_HOST_SCRATCH char *piece =
      document->piece > 0 ? mp_format("Piece %d, ", document->piece) : NULL;
  return mp_format("%s: %s%s%s%s", document->file.file->path, piece ? piece : "",
                   (const char *)array->parent->name, *name ? "/" : "", name);
}

const mp_dataset *mp_vtk_open_values(const mp_vtk_document *document, const xmlNode *array) {
  mp_number_type type = MP_UINT8;
  if (!mp_vtk_has_strings(array) && !mp_vtk_number_type(array, &type))
    MP_VTK_REFUSE(document, array, "\"%.40s\" is not a type of number", mp_vtk_text(array, "type"));
  if (mp_failed())
    return NULL;
  MP_HOST_SCRATCH char *label = label_of(document, array);
  return strcasecmp(mp_vtk_text(array, "format"), "appended") == 0
             ? open_appended(document, array, label, type)
             : open_inline(document, array, label, type);
}

const mp_dataset *mp_vtk_open_rows(const mp_vtk_document *document, const xmlNode *array,
                                   int64_t rows) {
  const int64_t components = MP_MAX(mp_vtk_count(document, array, "NumberOfComponents", 1), 1);
  const mp_dataset *values = mp_vtk_open_values(document, array);
  if (!values)
    return NULL;
  if (values->rows / components < rows)
    mp_fail(MP_BAD_INPUT, "%s has %" PRId64 " values, but needs %" PRId64 " rows of %" PRId64,
            values->label, values->rows, rows, components);
  else if (values->rows > rows * components)
    mp_warn("%s: the array \"%s\" of %s has more values than its rows take; the rest are left out",
            document->source->options->path, mp_vtk_text(array, "Name"),
            (const char *)array->parent->name);
  return mp_dataset_reshape(values, 0, 2, (int64_t[]){rows, components});
}
