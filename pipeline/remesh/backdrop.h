// Keeps each rank supplied with its part of the background (kernels/remesh/background.h). The cells
// stay at home, on the ranks that read them, and copies go to those whose stars come near. All
// calls are collective.
#pragma once

#include "kernels/remesh/cover_kernels.h"
#include "pipeline/remesh/remesh.h"

typedef struct {
  mp_background background;
  mp_index_map verts; // Of those copies. It has the mesh's own vertices.
  int dimensions;     // A bit for each that is supplied.
  mp_rank_tree cover; // The boxes for which each rank has its copies.

  mp_background home; // Its trees are only counts. On one rank it is all in `background` instead.
  mp_row_ids home_indices;
  int metric_width;
} mp_backdrop;

// Takes the cells of a complex that has just been imported from the mesh's overlap.
mp_backdrop mp_backdrop_create(const mp_mesh *mesh, const mp_remesh *remesh,
                               const mp_cell_origin *origins, double reach);
void mp_backdrop_free(mp_backdrop *backdrop);

// The cells that this rank has at home, of which there are `tree.triangle_count`.
const mp_background *mp_backdrop_home(const mp_backdrop *backdrop);

// Takes the complex's metrics too. Without this, all sizes are alike.
void mp_backdrop_take_metrics(mp_backdrop *backdrop, const mp_remesh *remesh);

// Supplies the cells of these dimensions from now on.
void mp_backdrop_supply(mp_backdrop *backdrop, const mp_remesh *remesh, int dimensions);

// Fetches the copies anew if a changed star has outgrown them. With NULL, any may have changed.
void mp_backdrop_follow(mp_backdrop *backdrop, const mp_remesh *remesh, const int32_t *is_touched);
