"""The search's innermost loop, written as LLVM vectors.

numba's vectoriser does not keep a row of sums in registers from one column to the next. These are
generic vectors, which LLVM lowers to whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic

LANES = 32

_FLOATS = ir.VectorType(ir.FloatType(), LANES)


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _lane_sums(boxes: bool) -> Any:
    """A kernel `(values, at, columns, start, stop, query, squared, limit, out, out_at) -> mask`.

    For each of `columns[start:stop]`, `values[at:]` holds a row of LANES points, or for boxes a
    row of lows and a row of highs. The sum of each lane's gaps (or their squares) to the query goes
    to `out[out_at:]`, and the mask has a bit for each lane whose sum is at most `limit`.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, at, columns, start, stop, query, squared, limit, out, out_at = (
            context.make_array(kind)(context, builder, arg).data
            if isinstance(kind, types.Array)
            else arg
            for kind, arg in zip(signature.args, args, strict=True)
        )

        def row(data: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())

        def load(offset: Any) -> Any:
            return builder.load(row(values, offset), align=4, typ=_FLOATS)

        total = cgutils.alloca_once_value(builder, _FLOATS(None))
        with cgutils.for_range(builder, builder.sub(stop, start)) as loop:
            column = builder.load(builder.gep(columns, [builder.add(start, loop.index)]))
            wanted = _spread(builder, builder.load(builder.gep(query, [column])))
            offset = builder.add(at, builder.mul(loop.index, at.type(LANES * (1 + boxes))))
            gap = builder.fsub(load(offset), wanted)
            if boxes:
                beyond = builder.fsub(wanted, load(builder.add(offset, at.type(LANES))))
                gap = _larger(builder, _larger(builder, gap, beyond), _FLOATS(None))
            else:
                absolute = ir.FunctionType(_FLOATS, [_FLOATS])
                name = f"llvm.fabs.v{LANES}f32"
                gap = builder.call(
                    cgutils.get_or_insert_function(builder.module, absolute, name), [gap]
                )
            term = builder.select(squared, builder.fmul(gap, gap), gap)
            builder.store(builder.fadd(builder.load(total), term), total)
        sums = builder.load(total)
        builder.store(sums, row(out, out_at), align=4)
        within = builder.fcmp_ordered("<=", sums, _spread(builder, limit))
        return builder.zext(builder.bitcast(within, ir.IntType(LANES)), ir.IntType(64))

    def typed(  # type: ignore[no-untyped-def]
        _, values, at, columns, start, stop, query, squared, limit, out, out_at
    ):
        whole, flag, single = types.int64, types.boolean, types.float32
        kinds = (values, whole, columns, whole, whole, query, flag, single, out, whole)
        return whole(*kinds), generate

    return intrinsic(typed)


point_sums = _lane_sums(boxes=False)
box_sums = _lane_sums(boxes=True)
trailing_zeros: Any = numbers.trailing_zeros
