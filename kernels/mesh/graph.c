#include "kernels/mesh/graph.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/graph_kernels.h"
#include "kernels/mesh/ids_kernels.h"

#include <inttypes.h>

// Returns each vertex's list of edge ends, concatenated, and where each list starts.
static mp_edge_end *collect_edge_ends(const mp_cells *cells, mp_lid verts, mp_off **end_starts) {
  MP_SCRATCH int32_t *end_counts = MP_NEW_ZEROED(int32_t, verts);
  MP_SCRATCH int32_t *corner_to_place = MP_NEW(int32_t, cells->layout.items);
  MP_LAUNCH(mp_reserve_edge_ends, cells->layout.rows, *cells, verts, end_counts, corner_to_place);
  mp_off end_count;
  *end_starts = mp_scan_offsets(end_counts, verts, &end_count);
  mp_edge_end *ends = MP_NEW(mp_edge_end, end_count);
  MP_LAUNCH(mp_drop_edge_ends, cells->layout.rows, .cells = *cells, .verts = verts,
            .end_starts = *end_starts, .corner_to_place = corner_to_place, .ends = ends);
  return ends;
}

mp_graph mp_graph_allocate(const int32_t *degrees, mp_lid verts) {
  mp_graph graph = {.verts = verts, .slices = mp_slices_of(verts)};
  MP_SCRATCH int32_t *slice_sizes = MP_NEW(int32_t, graph.slices);
  const uint64_t widest =
      MP_LAUNCH(mp_size_slices, graph.slices, degrees, graph.verts, slice_sizes);
  if (widest > INT32_MAX / MP_SLICE)
    mp_fail(MP_BAD_INPUT, "a vertex has %" PRIu64 " neighbours, and smoothing takes at most %d",
            widest, INT32_MAX / MP_SLICE);
  mp_off places;
  graph.slice_starts = mp_scan_offsets(slice_sizes, graph.slices, &places);
  graph.neighbours = MP_NEW(mp_lid, places);
  return graph;
}

mp_graph mp_graph_create(const mp_graph_source *source) {
  const mp_lid verts = source->verts;
  const bool has_solids = (source->types & MP_SOLID_TYPES) != 0;

  MP_SCRATCH mp_off *end_starts = NULL;
  MP_SCRATCH mp_edge_end *ends = collect_edge_ends(&source->cells, verts, &end_starts);
  const bool finds_pins = source->pins_boundary && !source->features;
  MP_SCRATCH uint64_t *unpaired_faces =
      has_solids && finds_pins ? MP_NEW_ZEROED(uint64_t, verts) : NULL;
  if (unpaired_faces)
    MP_LAUNCH(mp_pair_faces, source->cells.layout.rows, .cells = source->cells, .ids = source->ids,
              .verts = verts, .unpaired_faces = unpaired_faces);
  const mp_type_set lower_types =
      source->types & (has_solids ? ~MP_SOLID_TYPES : MP_VERTEX_AND_LINE_TYPES);
  MP_SCRATCH int32_t *is_marked = finds_pins && lower_types ? MP_NEW_ZEROED(int32_t, verts) : NULL;
  if (is_marked)
    MP_LAUNCH(mp_flag_verts_of_types, source->cells.layout.rows, source->cells, lower_types, verts,
              is_marked);
  const mp_feature_edges no_features = {.classes = NULL};
  MP_SCRATCH int32_t *degrees = MP_NEW(int32_t, verts);
  const mp_lid still_verts = (mp_lid)MP_LAUNCH(
      mp_list_neighbours, verts, .end_starts = end_starts, .ends = ends, .ids = source->ids,
      .unpaired_faces = unpaired_faces, .is_marked = is_marked,
      .features = source->features ? *source->features : no_features, .has_solids = has_solids,
      .pins_boundary = source->pins_boundary, .degrees = degrees);
  mp_graph graph = mp_graph_allocate(degrees, verts);
  graph.still_verts = still_verts;
  MP_LAUNCH(mp_fill_slices, verts, graph, end_starts, ends, degrees);
  return graph;
}

void mp_graph_free(mp_graph *graph) {
  MP_FREE(graph->slice_starts);
  MP_FREE(graph->neighbours);
}
