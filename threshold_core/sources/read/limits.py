"""The most that a source may hold. Each is well above real use, and is checked before memory is spent."""

MAX_FILE_BYTES = 16 * 2**30  # also once unpacked
MAX_EXPANSION = 200  # of a gzipped file; real exports grow 5 to 30 times
MAX_CELLS = 2_000_000_000  # in Parquet, which can pack any number into a few bytes
ALWAYS_READ_CELLS = 30_000_000  # in Parquet, however small the file
MAX_CELLS_PER_BYTE = 30  # above that. OULAD, sorted and compressed, has 3 to 7
MAX_WORKBOOK_BYTES = 2**30  # unpacked; a sheet is held in memory whole
MAX_WORKBOOK_CELLS = 30_000_000  # from A1 to the last row and column in use
MAX_COLUMNS = 2_000
MAX_CELL_LENGTH = 100_000
MAX_LINE_LENGTH = 4 * 2**20
