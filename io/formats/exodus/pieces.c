// An input is one file, or the pieces NAME.N.0 to NAME.N.K that a solver's N ranks wrote.
#include "io/formats/exodus/piece.h"

#ifdef MP_WITH_NETCDF

#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  const char *path; // Of any one.
  int count, own;
  int stem_bytes, digits; // The rank has leading zeros.
} piece_names;

// The start of the digits that end at `end`, if a dot comes before them. Otherwise NULL.
static const char *find_number(const char *path, const char *end) {
  enum { MOST_DIGITS = 7 };
  const char *start = end;
  while (start > path && start[-1] >= '0' && start[-1] <= '9')
    start--;
  return start > path && start < end && end - start <= MOST_DIGITS && start[-1] == '.' ? start
                                                                                       : NULL;
}

static char *path_of_piece(const piece_names *names, int piece) {
  return names->count == 1
             ? mp_text_copy(names->path)
             : mp_format("%.*s%0*d", names->stem_bytes, names->path, names->digits, piece);
}

// A lone file may have such a name by chance, but then it does not say that it is a piece.
static bool has_company(const piece_names *names, mp_dataset_pool *pool) {
  MP_HOST_SCRATCH char *other = path_of_piece(names, names->own == 0);
  if (access(other, F_OK) == 0)
    return true;
  mp_netcdf netcdf = mp_netcdf_open(pool, names->path);
  const bool is_piece = mp_netcdf_length(&netcdf, "num_processors") > 1;
  mp_netcdf_close(&netcdf);
  return is_piece;
}

static piece_names name_pieces(const char *path, mp_dataset_pool *pool) {
  const piece_names alone = {path, .count = 1};
  const char *end = path + strlen(path), *own = find_number(path, end);
  const char *count = own ? find_number(path, own - 1) : NULL;
  if (!count)
    return alone;
  piece_names names = {path, (int)strtol(count, NULL, 10), (int)strtol(own, NULL, 10),
                       (int)(own - path), (int)(end - own)};
  if (own[0] != '0' && names.digits < own - 1 - count)
    names.digits = 1;
  return names.count > 1 && names.own < names.count && has_company(&names, pool) ? names : alone;
}

static void warn_of_set_variables(const mp_netcdf *netcdf) {
  enum { MOST_NAMED = 64 };
  static const char *const stems[] = {"nset", "sset", "elset"};
  MP_HOST_SCRATCH char *list = NULL;
  for (int kind = 0; kind < MP_COUNT_OF(stems); kind++) {
    const int count = mp_netcdf_count(netcdf, MP_EXODUS_NAME("num_%s_var", stems[kind]));
    for (int at = 0; at < MP_MIN(count, MOST_NAMED); at++) {
      MP_HOST_SCRATCH char *name =
          mp_netcdf_text(netcdf, MP_EXODUS_NAME("name_%s_var", stems[kind]), at);
      mp_text_list_add(&list, name);
    }
  }
  if (list)
    mp_warn("Exodus variables on sets are left out: %s", list);
}

static void warn_of_unread_parts(const mp_netcdf *netcdf) {
  static const struct {
    const char *name, *what; // A dimension or variable.
  } parts[] = {
      {"num_ed_blk", "edge blocks"},           {"num_fa_blk", "face blocks"},
      {"num_edge_sets", "edge sets"},          {"num_face_sets", "face sets"},
      {"num_node_maps", "named node maps"},    {"num_elem_maps", "named element maps"},
      {"nattrb", "attributes of nodes"},       {"eb_prop2", "properties of blocks"},
      {"ss_prop2", "properties of side sets"}, {"ns_prop2", "properties of node sets"},
      {"num_cframes", "coordinate frames"},    {"num_assembly", "assemblies"},
      {"assembly_entity1", "assemblies"},      {"num_values_blob1", "blobs"},
  };
  for (int at = 0; at < MP_COUNT_OF(parts); at++)
    if (mp_netcdf_length(netcdf, parts[at].name) > 0 || mp_netcdf_has(netcdf, parts[at].name))
      mp_warn("the Exodus file's %s are left out", parts[at].what);
  warn_of_set_variables(netcdf);
}

static void choose_step(const mp_exodus_piece *piece) {
  const int steps = mp_netcdf_count(&piece->netcdf, "time_step");
  if (steps > 0)
    mp_timeline_add(&piece->source->timeline, piece->path, steps,
                    mp_netcdf_has(&piece->netcdf, "time_whole")
                        ? mp_netcdf_read(&piece->netcdf, "time_whole", steps, MP_FLOAT64)
                        : NULL);
  if (!mp_failed())
    mp_source_choose_step(piece->source);
}

static void check_step(const mp_exodus_piece *piece) {
  const mp_timeline *timeline = &piece->source->timeline;
  const int steps = mp_netcdf_count(&piece->netcdf, "time_step");
  if (timeline->steps > 0 && steps <= timeline->step)
    mp_fail(MP_BAD_INPUT,
            "%s has %d time steps, and the first piece has %" PRId64
            "; choose one that all have with input.step",
            piece->path, steps, timeline->steps);
}

static mp_exodus_piece open_piece(mp_source *source, const char *path) {
  mp_exodus_piece piece = {source, path, mp_netcdf_open(&source->pool, path),
                           .first_point = source->points.rows, .first_cell = source->types.rows};
  const int64_t axes = mp_netcdf_length(&piece.netcdf, "num_dim");
  if (axes < 1 || axes > 3)
    mp_fail(MP_BAD_INPUT, "%s is a netCDF file, but no Exodus mesh: num_dim must be 1, 2 or 3",
            path);
  piece.axes = (int)MP_MIN(axes, 3);
  piece.nodes = mp_netcdf_length(&piece.netcdf, "num_nodes");
  piece.elements = mp_netcdf_length(&piece.netcdf, "num_elem");
  return piece;
}

// Returns what mp_exodus_has_factors does.
static bool describe_piece(mp_source *source, const piece_names *names, int at) {
  MP_HOST_SCRATCH char *path = path_of_piece(names, at);
  if (access(path, F_OK) != 0)
    return mp_fail(MP_BAD_INPUT,
                   "%s is missing, and is one of %d pieces; copy it, or rename a piece to read "
                   "that alone",
                   path, names->count);
  mp_exodus_piece piece = open_piece(source, path);
  if (at == 0) {
    choose_step(&piece);
    mp_exodus_add_global_variables(&piece);
    warn_of_unread_parts(&piece.netcdf);
  }
  check_step(&piece);
  if (!mp_failed())
    mp_exodus_add_mesh(&piece, names->count > 1 ? at : -1);
  mp_exodus_add_fields(&piece);
  if (source->options->sets)
    mp_exodus_add_sets(&piece);
  const bool has_factors = source->options->sets && mp_exodus_has_factors(&piece);
  mp_netcdf_close(&piece.netcdf);
  return has_factors;
}

void mp_exodus_describe(mp_source *source, hid_t file) {
  (void)file;
  source->has_fixed_mesh = true;
  const piece_names names = name_pieces(source->options->path, &source->pool);
  bool has_factors = false;
  for (int at = 0; at < names.count && !mp_failed(); at++)
    has_factors |= describe_piece(source, &names, at);
  if (!mp_failed() && mp_io_any(&source->comm, has_factors))
    mp_warn("the distribution factors of the Exodus sets are left out, and not all are 1");
}

#endif
