#include "pipeline/stages/stage.h"

#include "pipeline/geometry/validate.h"

#include <inttypes.h>

typedef struct {
  bool closed, manifold, no_intersections, no_inverted;
} validate_options;

static const mp_key keys[] = {
    {MP_KEY(validate_options, closed, MP_KEY_FLAG), .default_value = "false",
     .help = "if an edge has only one face, the job writes its output and exits with 3"},
    {MP_KEY(validate_options, manifold, MP_KEY_FLAG), .default_value = "false",
     .help = "the same if an edge has more than two faces"},
    {MP_KEY(validate_options, no_intersections, MP_KEY_FLAG), .default_value = "false",
     .help = "the same if faces cross or touch"},
    {MP_KEY(validate_options, no_inverted, MP_KEY_FLAG), .default_value = "false",
     .help = "the same if a cell is inverted, flat, or listed the wrong way round"},
    {0},
};

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  (void)stage;
  mp_schema_put(schema, mp_defects_field);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const validate_options *options = stage->options;
  const mp_validation result = mp_mesh_validate(mesh);
  const struct {
    const char *entry;
    mp_gid count;
    bool is_limited;
    const char *key, *what;
  } findings[] = {
      {"open_edges", result.open_edges, options->closed, "closed",
       "edges are open; weld joins seams, and fill_holes closes holes"},
      {"non_manifold_edges", result.non_manifold_edges, options->manifold, "manifold",
       "edges have more than two faces"},
      {"intersecting_faces", result.intersecting_faces, options->no_intersections,
       "no_intersections", "faces cross or touch others"},
      {"inverted", result.inverted, options->no_inverted, "no_inverted",
       "cells are inverted, flat, or listed the wrong way round; orient turns the last kind"}};
  for (int at = 0; at < MP_COUNT_OF(findings); at++) {
    mp_json_set_count(metrics, findings[at].entry, findings[at].count);
    if (findings[at].is_limited && findings[at].count > 0)
      mp_stage_note_violation(stage, findings[at].key,
                              "%" PRId64 " %s (see the cell field defects)", findings[at].count,
                              findings[at].what);
  }
  mp_json_set_count(metrics, "hanging_nodes", result.hanging_nodes);
  mp_json_set_count(metrics, "parts", result.parts);
  mp_json_set_real(metrics, "area", result.area);
  mp_json_set_real(metrics, "volume", result.volume);
}

const mp_stage_kind mp_validate_stage = {
    .op = "validate",
    .summary =
        "counts open and non-manifold edges, crossing faces and inverted cells, and marks them",
    .keys = keys,
    .check_fields = check_fields,
    .bytes_a_point = 440,
    .run = run,
};
