"""Which keys a chart's templates can read, whatever branches they take.

Rendering shows only what happens with one set of values on no cluster. Following every branch
tells a key that nothing reads from one that is read only when a feature is on.
"""
