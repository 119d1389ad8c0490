"""The reserved words of CUDA C++, by the part that they play."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TYPE_WORDS = _words(
    "void bool _Bool char wchar_t char16_t char32_t short int long signed unsigned float double"
    " __int128"
)
QUALIFIERS = _words("const volatile __restrict__ __restrict")
SPECIFIERS = _words(
    "typedef static extern register mutable thread_local inline constexpr consteval explicit friend"
    " virtual __inline __inline__ __forceinline __forceinline__ __noinline__ __extension__"
    " __global__ __device__ __host__ __shared__ __constant__ __managed__ __grid_constant__"
    " __fcuda_atomic__"
)
ATTRIBUTES = _words(
    "__attribute__ __attribute __declspec alignas _Alignas __align__ __builtin_align__"
    " __launch_bounds__ __maxnreg__ __cluster_dims__"
)
CLASS_KEYS = _words("struct class union enum")
ACCESS = _words("public protected private")
FUNCTION_SUFFIXES = _words("const volatile noexcept throw override final try")
CASTS = _words("static_cast reinterpret_cast const_cast dynamic_cast")
DECLTYPES = _words("decltype __typeof__ __typeof")
TRAITS = _words(
    "__is_same __is_enum __is_class __is_base_of __is_convertible __is_trivially_copyable"
)
ASM = _words("asm __asm __asm__")

TYPE_STARTS = TYPE_WORDS | QUALIFIERS | CLASS_KEYS | DECLTYPES | {"typename", "auto"}
DECLARATION_STARTS = TYPE_STARTS | SPECIFIERS | ATTRIBUTES
KEYWORDS = (
    DECLARATION_STARTS
    | ACCESS
    | CASTS
    | ASM
    | _words(
        "if else switch while do for goto break continue return case default sizeof alignof"
        " __alignof__ operator template using namespace static_assert true false nullptr this"
        " new delete throw try catch noexcept"
    )
)
