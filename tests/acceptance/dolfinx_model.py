"""The diffusion problem that DOLFINx solves: two materials that meet at x = 0.5."""

# Cell tags, and facet tags. The -1 is a tag like any other, and must not pass for "no value".
NEAR, FAR = 7, 3
INLET, OUTLET, PATCH, FLOOR, INTERFACE = -1, 2, 4, 5, 9

CONDUCTIVITY = {NEAR: 2.0, FAR: 0.25}
INLET_VALUE, FLUX = 1.5, 3.0


def exact_solution(x):
    """With INLET_VALUE at x = 0, FLUX through the opposite side, and no flux elsewhere."""
    near, far = x.clip(max=0.5), (x - 0.5).clip(min=0)
    return INLET_VALUE + FLUX * (near / CONDUCTIVITY[NEAR] + far / CONDUCTIVITY[FAR])
