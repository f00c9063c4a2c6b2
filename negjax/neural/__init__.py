"""The neural parsers. This is the only package that imports JAX, Flax, optax and Orbax.

Axes are named throughout: `B` sentences, `N` nodes (the root at 0), `T` time steps, `D` features,
`L` labels (NONE at 0) and `S` seeds. Every arc matrix is indexed `[head, dependent]`.
"""
