// The faces that cross (kernels/geometry/face_pairs.h), on whichever ranks they are. Each face must
// be on just one rank. All calls are collective.
#pragma once

#include "kernels/geometry/crossings_kernels.h"

// An order of the faces in which a search is fast.
mp_lid *mp_order_faces(const mp_lid *corners, const double *points, mp_lid count);

// Flags the faces that cross another.
int32_t *mp_find_crossings(mp_lid *corners, mp_placement verts, mp_lid count);

// Flags both faces of each pair whose contact is closer than before, if one of the two asks.
// Also flags a face that asks, and has lost its area. Where the faces have no `before`, only
// folds count, as the narrow edges may be the shape's own.
int32_t *mp_find_new_crossings(const mp_faces *faces, mp_lid count);
