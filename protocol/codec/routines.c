#include "protocol/codec/routines.h"

#ifdef __wasm__
#define ENCODERS(variant) \
    NULL, {               \
        NULL, NULL        \
    }
#else
#define ENCODERS(variant)                                      \
    vw_write_planes_##variant, {                               \
        vw_analyze_narrow_##variant, vw_analyze_wide_##variant \
    }
#endif

#define ROUTINES(variant, title)                                     \
    {title,                                                          \
     vw_read_planes_##variant,                                       \
     {vw_synthesize_narrow_##variant, vw_synthesize_wide_##variant}, \
     ENCODERS(variant)}

static const vw_routines all[] = {
#ifdef __x86_64__
    ROUTINES(avx512, "AVX-512"),
    ROUTINES(avx2, "AVX2"),
#endif
    ROUTINES(plain, "128-bit SIMD"),
};

static int fastest(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("x86-64-v4") && __builtin_cpu_supports("avx512vbmi") &&
        __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vnni"))
        return 0;
    // Before Zen 3, AMD's pdep takes a step for each bit, and the tables are faster.
    if (__builtin_cpu_supports("x86-64-v3") && !__builtin_cpu_is("amdfam17h") &&
        !__builtin_cpu_is("amdfam15h"))
        return 1;
#endif
    return VW_COUNT(all) - 1;
}

const vw_routines *vw_usable_routines(int rank) {
    size_t index = (size_t)fastest() + rank;
    return index < VW_COUNT(all) ? &all[index] : NULL;
}
