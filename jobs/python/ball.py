"""Smooths and thins the surface of a voxel mask, and saves it before and after."""

import meshpipe
import numpy as np
import pyvista

mask = pyvista.ImageData(dimensions=(41, 41, 41), origin=(-20, -20, -20))
mask["inside"] = (np.linalg.norm(mask.points, axis=1) < 16).astype(float)
rough = mask.contour([0.5], compute_normals=False)

result = meshpipe.run(
    rough,
    [
        {"op": "smooth", "iterations": 40, "pass_band": 0.01, "keep_volume": True},
        {"op": "decimate", "keep": 0.2},
        {"op": "validate", "closed": True},
    ],
)
checked = result.report["stages"][-1]
print(f"{rough.n_cells} triangles became {result.mesh.n_cells}")
print(
    f"{checked['open_edges']} open edges, volume {checked['volume'] / rough.volume:.2f} of the old"
)
rough.save("rough.vtp")
result.mesh.save("ball.vtp")
