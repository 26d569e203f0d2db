"""The bundled matchers. `radiosim` finds them through entry points, as it finds any others."""
