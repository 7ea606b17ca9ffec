// The expressions of XDMF 2's Function items, parsed by recursive descent:
//
//   list    = row {";" row}                      end to end
//   row     = sum {"," sum}                      side by side
//   sum     = product {("+" | "-") product}
//   product = factor {("*" | "/") factor}
//   factor  = ("+" | "-") factor | NUMBER | [NAME] "(" list ")" | "$" N ["[" index "]"]
//   index   = FIRST ":" LAST | list
#include "io/formats/xdmf/items.h"

#include "io/dataset/arithmetic.h"
#include "io/dataset/derived.h"
#include "kernels/base/host.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_NESTING = 32 };

typedef struct {
  mp_dataset_pool *pool;
  const xmlNode *item;
  const char *label;
  const mp_dataset *const *arguments;
  int argument_count;
  const char *next;
  int nesting;
} parser;

static const mp_dataset *parse_list(parser *p);

static char peek(parser *p) {
  p->next += strspn(p->next, " \t\r\n");
  return mp_failed() ? '\0' : *p->next;
}

static bool accept(parser *p, char sign) {
  const bool is_next = peek(p) == sign;
  p->next += is_next;
  return is_next;
}

static const mp_dataset *refuse(const parser *p, const char *wanted) {
  mp_xdmf_refuse(p->item, "the Function needs %s at \"%.40s\"", wanted, p->next);
  return NULL;
}

static const mp_dataset *close_with(parser *p, char sign, const mp_dataset *inner) {
  return accept(p, sign) ? inner : refuse(p, sign == ')' ? "a )" : "a ]");
}

// Without a point or an exponent it is an integer, so that "$0 - 1" leaves vertex ids whole.
static const mp_dataset *parse_number(parser *p) {
  char *end;
  (void)strtod(p->next, &end);
  if (end == p->next)
    return refuse(p, "a number");
  MP_HOST_SCRATCH char *text = mp_format("%.*s", (int)(end - p->next), p->next);
  p->next = end;
  const bool is_whole = text[strspn(text, "0123456789")] == '\0';
  mp_dataset *number =
      (mp_dataset *)mp_xdmf_parse_values(p->pool, p->item, text, is_whole ? MP_INT8 : MP_FLOAT64);
  if (number)
    number->identity = mp_hash_text(0, text);
  return number;
}

static int64_t parse_count(parser *p) {
  char *end = NULL;
  const int64_t count = isdigit((unsigned char)peek(p)) ? strtoll(p->next, &end, 10) : -1;
  p->next = end ? end : p->next;
  return count;
}

static const mp_dataset *parse_argument(parser *p) {
  const int64_t number = parse_count(p);
  if (number < 0 || number >= p->argument_count) {
    mp_xdmf_refuse(p->item, "the Function names a DataItem that it lacks; it has %d, from $0",
                   p->argument_count);
    return NULL;
  }
  const mp_dataset *argument = p->arguments[number];
  if (!accept(p, '['))
    return argument;
  const char *index = p->next;
  const int64_t first = parse_count(p);
  if (first < 0 || !accept(p, ':')) {
    p->next = index;
    return close_with(p, ']', mp_dataset_gather(argument, parse_list(p)));
  }
  const int64_t last = parse_count(p);
  if (last < first || last >= mp_dataset_size(argument))
    return refuse(p, "a range that lies in its DataItem");
  return close_with(p, ']', mp_dataset_reshape(argument, first, 1, &(int64_t){last - first + 1}));
}

static const mp_dataset *parse_call(parser *p) {
  static const struct {
    const char *name;
    double (*function)(double);
  } functions[] = {{"", NULL},     {"JOIN", NULL}, {"ABS", fabs},  {"ABS_TOKEN", fabs},
                   {"SQRT", sqrt}, {"EXP", exp},   {"LOG", log},   {"SIN", sin},
                   {"COS", cos},   {"TAN", tan},   {"ASIN", asin}, {"ACOS", acos},
                   {"ATAN", atan}};
  int length = 0;
  while (isalpha((unsigned char)p->next[length]) || p->next[length] == '_')
    length++;
  MP_HOST_SCRATCH char *name = mp_format("%.*s", length, p->next);
  p->next += length;
  for (int at = 0; at < MP_COUNT_OF(functions); at++) {
    if (!mp_xdmf_is(name, functions[at].name))
      continue;
    if (!accept(p, '('))
      return refuse(p, length > 0 ? "a (" : "a value");
    const mp_dataset *inner = close_with(p, ')', parse_list(p));
    return functions[at].function ? mp_dataset_apply(p->label, functions[at].function, inner)
                                  : inner;
  }
  mp_xdmf_refuse(p->item, "the function %.40s is not read; store its result", name);
  return NULL;
}

static const mp_dataset *negate(parser *p, const mp_dataset *value) {
  mp_dataset *zero = (mp_dataset *)mp_xdmf_parse_values(p->pool, p->item, "0", MP_INT8);
  zero->identity = 0;
  return mp_dataset_combine(p->label, '-', zero, value);
}

static const mp_dataset *parse_factor(parser *p) {
  if (p->nesting == MAX_NESTING)
    return refuse(p, "less nesting");
  p->nesting++;
  const mp_dataset *value = accept(p, '+')   ? parse_factor(p)
                            : accept(p, '-') ? negate(p, parse_factor(p))
                            : accept(p, '$') ? parse_argument(p)
                            : isdigit((unsigned char)peek(p)) || peek(p) == '.' ? parse_number(p)
                                                                                : parse_call(p);
  p->nesting--;
  return value;
}

typedef const mp_dataset *operand_parser(parser *p);

// Operands with either of two signs between them, from left to right.
static const mp_dataset *parse_chain(parser *p, const char signs[2],
                                     operand_parser *parse_operand) {
  const mp_dataset *value = parse_operand(p);
  while (peek(p) == signs[0] || peek(p) == signs[1]) {
    const char sign = *p->next++;
    value = mp_dataset_combine(p->label, sign, value, parse_operand(p));
  }
  return value;
}

static const mp_dataset *parse_product(parser *p) {
  return parse_chain(p, "*/", parse_factor);
}

static const mp_dataset *parse_sum(parser *p) {
  return parse_chain(p, "+-", parse_product);
}

static const mp_dataset *parse_joined(parser *p, char sign, operand_parser *parse_operand) {
  MP_HOST_SCRATCH const mp_dataset **parts = NULL;
  int count = 0;
  do {
    const mp_dataset *part = parse_operand(p);
    *MP_APPEND(parts, count) = part;
  } while (accept(p, sign));
  if (count == 1)
    return parts[0];
  return (sign == ',' ? mp_dataset_interleave : mp_dataset_concatenate)(p->label, parts, count);
}

static const mp_dataset *parse_row(parser *p) {
  return parse_joined(p, ',', parse_sum);
}

static const mp_dataset *parse_list(parser *p) {
  return parse_joined(p, ';', parse_row);
}

const mp_dataset *mp_xdmf_apply_function(mp_dataset_pool *pool, const xmlNode *item,
                                         const mp_dataset *const *arguments, int count) {
  MP_HOST_SCRATCH char *label = mp_xdmf_label(item);
  parser p = {pool, item, label, arguments, count, mp_xdmf_attribute(item, "Function", NULL, ""),
              0};
  const mp_dataset *result = parse_list(&p);
  if (peek(&p))
    refuse(&p, "an operator");
  return mp_failed() ? NULL : result;
}
