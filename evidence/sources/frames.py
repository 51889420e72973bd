"""Getting a data frame ready for DuckDB. The caller's frame is never changed."""

from typing import Any

from fairpolicy.evidence.sources.numbers import EXACT_BELOW


def readable_frame(frame: Any) -> tuple[list[str] | None, Any]:
    """The columns' names, None for a kind that is not known here, and what DuckDB is to read."""
    library = type(frame).__module__.partition(".")[0]
    if hasattr(frame, "iloc") and frame.ndim == 2:
        return _of_pandas(frame)
    if library == "polars" and hasattr(frame, "lazy"):
        frame = frame.lazy().collect()
        return frame.columns, frame
    if library == "pyarrow" and hasattr(frame, "schema"):
        # A stream can be read only once.
        return frame.schema.names, frame.read_all() if hasattr(frame, "read_all") else frame
    return None, frame


def _of_pandas(frame: Any) -> tuple[list[str], Any]:
    import pandas as pd

    def readable(values: Any) -> Any:
        if values.dtype == object:
            # DuckDB would guess the type from a sample, and round a later 0.5 to fit it.
            typed = values.convert_dtypes()
            # Beside a NaN, pandas takes whole numbers through doubles, which rounds long ids.
            is_long = typed.dtype.kind in "iuf" and typed.abs().between(EXACT_BELOW["DOUBLE"], 2.0**64).any()
            is_rounded = is_long and any(isinstance(each, float) for each in values)
            return values.astype("string") if typed.dtype == object or is_rounded else typed
        if isinstance(values.dtype, pd.SparseDtype):
            return values.sparse.to_dense()
        if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.categories.dtype.kind in "iufbM":
            return values
        if values.dtype.kind in "Oc" and not isinstance(values.dtype, pd.StringDtype | pd.ArrowDtype):
            return values.astype("string")
        return values.astype(str).astype(float) if values.dtype == "float16" else values

    indexed = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(indexed) if indexed else frame).reset_index(drop=True)
    columns = {f"c{index}": readable(values) for index, (_, values) in enumerate(frame.items())}
    return [str(name) for name in frame.columns], pd.DataFrame(columns, copy=False)
