// Reading and writing bits, least significant first, and moving them under a mask.
#pragma once

#include "protocol/codec/tables.h"

#if defined(__BMI2__) && !defined(__CUDACC__)
#include <immintrin.h>
#endif

#define VW_BYTE_ONES 0x0101010101010101ULL

VW_INLINE uint32_t vw_popcount(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __popcll(bits);
#elif defined(__x86_64__) && !defined(__POPCNT__)
    bits -= bits >> 1 & 0x55 * VW_BYTE_ONES;
    bits = (bits & 0x33 * VW_BYTE_ONES) + (bits >> 2 & 0x33 * VW_BYTE_ONES);
    return (uint32_t)(((bits + (bits >> 4)) & 0x0f * VW_BYTE_ONES) * VW_BYTE_ONES >> 56);
#else
    return (uint32_t)__builtin_popcountll(bits);
#endif
}

// The bits needed to write `value`.
VW_INLINE int vw_bit_length(uint32_t value) {
#ifdef __CUDA_ARCH__
    return 32 - __clz((int)value);
#else
    return value ? 32 - __builtin_clz(value) : 0;
#endif
}

// 1 in each byte that is not 0.
VW_INLINE uint64_t vw_nonzero_bytes(uint64_t bits) {
    const uint64_t low_sevens = 0x7f * VW_BYTE_ONES;
    return (((bits & low_sevens) + low_sevens) | bits) >> 7 & VW_BYTE_ONES;
}

VW_INLINE uint64_t vw_load(const uint8_t *bytes, size_t count) {
    uint64_t value = 0;
    __builtin_memcpy(&value, bytes, count);
    return value;
}

VW_INLINE void vw_store(uint8_t *bytes, uint64_t value, size_t count) {
    __builtin_memcpy(bytes, &value, count);
}

#ifdef __CUDACC__
// 64 bits that start `shift` % 32 bits into an aligned word.
static __device__ __forceinline__ uint64_t vw_peek_words(const uint32_t *words, uint32_t shift) {
    uint32_t first = __ldg(words), second = __ldg(words + 1), third = __ldg(words + 2);
    return __funnelshift_r(first, second, shift) | (uint64_t)__funnelshift_r(second, third, shift)
                                                       << 32;
}
#endif

// The 64 bits from bit `at`.
VW_INLINE uint64_t vw_peek(const uint8_t *bytes, uint32_t at) {
#ifdef __CUDA_ARCH__
    at += ((uint32_t)(uintptr_t)bytes & 3) * 8;
    return vw_peek_words((const uint32_t *)((uintptr_t)bytes & ~(uintptr_t)3) + at / 32, at);
#else
    bytes += at / 8;
    return vw_load(bytes, 8) >> at % 8 | vw_load(bytes + 1, 8) << (8 - at % 8);
#endif
}

// Reads up to 32 bits.
VW_INLINE uint32_t vw_take(const uint8_t *bytes, uint32_t *at, int count) {
    uint64_t bits = vw_peek(bytes, *at);
    *at += count;
    return (uint32_t)(bits & ((1ULL << count) - 1));
}

#ifdef __CUDA_ARCH__
VW_INLINE uint32_t vw_deposit_half(uint32_t bits, uint32_t mask) {
    uint32_t result = 0;
    for (; mask; bits >>= 4) {
        VW_UNROLL
        for (int i = 0; i < 4; i++) {
            uint32_t less = mask - 1;
            // if (bits >> i & 1) result |= mask & ~less. Only a branch becomes one instruction.
            asm("{ .reg .pred is_clear; setp.eq.u32 is_clear, %3, 0; @is_clear bra done;"
                "lop3.b32 %0, %0, %1, %2, 0xf4; done: }"
                : "+r"(result)
                : "r"(mask), "r"(less), "r"(bits & 1 << i));
            mask &= less;
        }
    }
    return result;
}
#endif

// Spreads the low bits of `bits` over the set bits of `mask`.
VW_INLINE uint64_t vw_deposit(uint64_t bits, uint64_t mask) {
#ifdef __CUDA_ARCH__
    uint32_t later = (uint32_t)(bits >> __popc((uint32_t)mask));
    return vw_deposit_half((uint32_t)bits, (uint32_t)mask) |
           (uint64_t)vw_deposit_half(later, (uint32_t)(mask >> 32)) << 32;
#elif defined(__BMI2__)
    return _pdep_u64(bits, mask);
#else
    uint64_t result = 0;
    VW_UNROLL
    for (int i = 0; i < 64; i += 8) {
        vw_deposit_row row = vw_tables.deposit_rows[mask >> i & 0xff];
        result |= (uint64_t)vw_tables.deposits[row.start + (bits & row.used)] << i;
        bits >>= row.count;
    }
    return result;
#endif
}

// Reads one bit for each set bit of `mask`, and puts it there.
VW_INLINE uint64_t vw_take_under(const uint8_t *bytes, uint32_t *at, uint64_t mask) {
    uint32_t count = vw_popcount(mask);
#ifdef __CUDA_ARCH__
    uint64_t bits = vw_peek(bytes, *at);
#else
    uint64_t bits = vw_load(bytes + *at / 8, 8) >> *at % 8;
    if (__builtin_expect(count > 57, 0))
        bits = vw_peek(bytes, *at);
#endif
    *at += count;
    return vw_deposit(bits, mask);
}

#ifndef __CUDACC__
// The reverse of vw_deposit.
VW_INLINE uint64_t vw_extract(uint64_t bits, uint64_t mask) {
#ifdef __BMI2__
    return _pext_u64(bits, mask);
#else
    uint64_t result = 0;
    for (int count = 0; mask; mask &= mask - 1, count++)
        result |= (bits >> __builtin_ctzll(mask) & 1) << count;
    return result;
#endif
}

// Writes up to 8 bytes past its last bit.
typedef struct vw_bit_writer {
    uint8_t *next;
    uint64_t pending;
    uint32_t count; // below 8
} vw_bit_writer;

// Writes up to 56 bits. The rest of `bits` must be 0.
VW_INLINE void vw_put(vw_bit_writer *writer, uint64_t bits, uint32_t count) {
    writer->pending |= bits << writer->count;
    writer->count += count;
    vw_store(writer->next, writer->pending, 8);
    writer->next += writer->count / 8;
    writer->pending >>= writer->count & ~7U;
    writer->count %= 8;
}

VW_INLINE void vw_put_under(vw_bit_writer *writer, uint64_t bits, uint64_t mask) {
    uint32_t count = vw_popcount(mask);
    bits = vw_extract(bits, mask);
    if (count > 56) {
        vw_put(writer, (uint32_t)bits, 32);
        bits >>= 32;
        count -= 32;
    }
    vw_put(writer, bits, count);
}

// The first byte after the bits.
VW_INLINE uint8_t *vw_writer_end(const vw_bit_writer *writer) {
    return writer->next + (writer->count != 0);
}
#endif
