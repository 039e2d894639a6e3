// Turns eight planes of sign and magnitude into bytes of two's complement, and back.
//
// The includer defines vw_bits: an unsigned 32-bit integer or a vector of them. Each of its bytes
// belongs to one group.
#pragma once

#include "protocol/portable.h"

// Swaps the roles of array index and bit position within a byte.
VW_INLINE void vw_transpose_octet(vw_bits rows[8]) {
    VW_UNROLL
    for (int step = 1; step < 8; step *= 2) {
        uint32_t low = step == 1 ? 0x55555555 : step == 2 ? 0x33333333 : 0x0f0f0f0f;
        VW_UNROLL
        for (int i = 0; i < 8; i++) {
            if (i & step)
                continue;
            vw_bits a = rows[i], b = rows[i + step];
#ifdef __CUDA_ARCH__ // a choice under a mask is one instruction there
            rows[i] = (a & low) | (b << step & ~low);
            rows[i + step] = (a >> step & low) | (b & ~low);
#else
            vw_bits swapped = (a >> step ^ b) & low;
            rows[i] = a ^ swapped << step;
            rows[i + step] = b ^ swapped;
#endif
        }
    }
}

// Negates the coefficients that `signs` marks, by flipping all bits above the lowest that is set.
// `seen` starts at 0 and carries from one octet to the next higher.
VW_INLINE void vw_negate_octet(vw_bits planes[8], vw_bits signs, vw_bits *seen) {
    VW_UNROLL
    for (int i = 0; i < 8; i++) {
        vw_bits plane = planes[i];
        planes[i] ^= signs & *seen;
        *seen |= plane;
    }
}

// A coefficient that is not 0 and lacks its `missing` lowest bits is taken at 7/16 of their range.
VW_INLINE bool vw_guesses_one(int bit, int missing) {
    return (unsigned)(missing - 2 - bit) < 3;
}
