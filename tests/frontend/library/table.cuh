// Each thread fills one row of a table, with one column for each function under test.
#define ROW(T, table, columns) T *next = table + threadIdx.x * columns
#define PUT(...) *next++ = (__VA_ARGS__);
#define EVERY_MODE(put, name, ...) \
    put(name##_rn(__VA_ARGS__)) put(name##_rz(__VA_ARGS__)) put(name##_rd(__VA_ARGS__)) put(name##_ru(__VA_ARGS__))
