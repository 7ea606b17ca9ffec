#include "pipeline/export/exodus_writer.h"

#include "kernels/base/host.h"

typedef struct {
  const mp_exodus_writer *writer;
  mp_set_kind kind;
  mp_row_list list;             // For a side set, only its counts.
  const mp_element_side *sides; // Of a side set.
} members;

static mp_gid place_of_member(const members *m, int64_t row) {
  return m->kind == MP_FACET_SET  ? m->sides[row].place
         : m->kind == MP_CELL_SET ? mp_place_of_cell(&m->writer->groups, m->list.rows[row])
                                  : mp_row_id(&m->writer->model.verts, m->list.rows[row]);
}

static void make_places(const void *context, int64_t first, int64_t count, void *out) {
  const members *m = context;
  for (int64_t row = 0; row < count; row++)
    mp_exodus_store_integer(out, row, m->writer->place_type, place_of_member(m, first + row) + 1);
}

static void make_side_numbers(const void *context, int64_t first, int64_t count, void *out) {
  const members *m = context;
  const mp_cell_groups *groups = &m->writer->groups;
  for (int64_t row = 0; row < count; row++) {
    const mp_element_side *side = &m->sides[first + row];
    const mp_exodus_block *block =
        &m->writer->blocks[mp_group_at_place(groups, side->place) - groups->groups];
    mp_exodus_store_integer(out, row, m->writer->place_type,
                            mp_exodus_side_number(&block->element, side->side));
  }
}

// A facet set with no sides, such as a curve in a volume, is still of use as its nodes.
static mp_set_kind written_kind(const mp_exodus_writer *writer, int at) {
  const mp_side_set *sides = &writer->side_sets[at];
  return sides->total == 0 && sides->strays > 0 ? MP_NODE_SET : writer->model.sets[at]->kind;
}

static members list_members(mp_exodus_writer *writer, int at) {
  const mp_set *set = writer->model.sets[at];
  const mp_side_set *sides = &writer->side_sets[at];
  const mp_set_kind kind = written_kind(writer, at);
  return (members){writer, kind,
                   kind == MP_NODE_SET ? mp_model_list_nodes(&writer->model, set)
                   : kind == MP_CELL_SET
                       ? mp_groups_list_members(&writer->model, &writer->groups, set)
                       : (mp_row_list){sides->total, sides->first, sides->count, NULL},
                   sides->sides};
}

static void put_list(mp_exodus_writer *writer, const char *name, int rows, mp_record_maker *make,
                     const members *m) {
  mp_exodus_put_array(
      writer, mp_plan_add_variable(&writer->plan, name, writer->place_type, rows, MP_NO_DIMENSION),
      m->list.count, 1, make, MP_CONTEXT(*m));
}

// Returns its size.
static int64_t put_set(mp_exodus_writer *writer, int at, int place) {
  const members m = list_members(writer, at);
  if (m.list.total == 0)
    return 0;
  const mp_exodus_set_names *called = &mp_exodus_sets[m.kind];
  const int rows = mp_plan_add_dimension(&writer->plan, MP_EXODUS_NAME("%s%d", called->size, place),
                                         m.list.total);
  put_list(writer, MP_EXODUS_NAME("%s%d", called->members, place), rows, make_places, &m);
  if (m.kind == MP_FACET_SET)
    put_list(writer, MP_EXODUS_NAME("side_ss%d", place), rows, make_side_numbers, &m);
  return m.list.total;
}

void mp_exodus_put_sets(mp_exodus_writer *writer) {
  const mp_model *model = &writer->model;
  MP_HOST_SCRATCH const mp_set **sets = MP_HOST_NEW(const mp_set *, model->set_count);
  MP_HOST_SCRATCH int64_t *sizes = MP_HOST_NEW(int64_t, model->set_count);
  for (mp_set_kind kind = MP_CELL_SET; kind <= MP_NODE_SET; kind++) {
    int count = 0;
    for (int at = 0; at < model->set_count; at++)
      if (written_kind(writer, at) == kind) {
        sets[count] = model->sets[at];
        sizes[count] = put_set(writer, at, count + 1);
        count++;
      }
    mp_exodus_put_directory(writer, kind, sets, sizes, count);
  }
}
