//! To and from UTF-8, eight characters at a time.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use super::{Avx2, look_up, order_of, vector};
use crate::scan::BLOCK;
use crate::scan::shuffles::JOININGS;
use crate::text::{Run, Unit};

impl Avx2 {
    /// Writes the code point that each leading byte starts, until `out` is full. Returns the number
    /// written.
    #[inline(always)]
    pub fn decode<U: Unit, O: Unit>(self, utf8: Run<'_, U>, out: &mut [MaybeUninit<O>]) -> usize {
        // SAFETY: `self` proves the features.
        unsafe { decode(utf8, out) }
    }

    /// Appends the code points as UTF-8.
    #[inline(always)]
    pub fn encode<U: Unit>(self, codes: &[[U; 8]], out: &mut Vec<u8>) {
        // SAFETY: `self` proves the features.
        unsafe { encode(codes, out) }
    }
}

#[target_feature(enable = "avx2,popcnt")]
fn decode<U: Unit, O: Unit>(utf8: Run<'_, U>, out: &mut [MaybeUninit<O>]) -> usize {
    // A step writes a whole block of units, which `out` has no room for near its end.
    const PIECE: usize = 16 * BLOCK;
    let mut piece = [MaybeUninit::<O>::uninit(); PIECE];
    let (mut written, mut expects_triples) = (0, size_of::<O>() > 1);
    for start in (0..utf8.len()).step_by(PIECE) {
        let (mut at, end, mut len) = (start, utf8.len().min(start + PIECE), 0);
        while at < end {
            if expects_triples
                && at + 24 <= end
                && let Some(codes) = triples(utf8, at)
            {
                store(piece[len..].first_chunk_mut().expect("fewer units than bytes"), codes);
                (at, len) = (at + 24, len + 8);
                continue;
            }
            let (front, back) =
                (vector(utf8.block(at).bytes()), vector(utf8.block(at + 8).bytes()));
            let leads = leads_of(front) & ((1 << BLOCK.min(end - at)) - 1);
            for (bytes, leads) in [(front, leads as u8), (back, (leads >> 8) as u8)] {
                let place = piece[len..].first_chunk_mut().expect("no more units than bytes");
                store(place, code_points(bytes, leads));
                len += leads.count_ones() as usize;
            }
            at += BLOCK;
            expects_triples = size_of::<O>() > 1 && leads.count_ones() <= 6;
            if expects_triples {
                // On to the start of a character.
                at += (leads_of(back) >> 8 | 0b1000).trailing_zeros() as usize;
            }
        }
        let len = len.min(out.len() - written);
        out[written..][..len].copy_from_slice(&piece[..len]);
        written += len;
    }
    written
}

/// The bytes that start a character.
#[inline]
#[target_feature(enable = "avx2")]
fn leads_of(bytes: __m128i) -> u32 {
    _mm_movemask_epi8(_mm_cmpgt_epi8(bytes, _mm_set1_epi8(-0x41))) as u32
}

/// The eight code points at `at`, if each takes three bytes, as in Chinese and Japanese.
#[inline]
#[target_feature(enable = "avx2")]
fn triples<U: Unit>(utf8: Run<'_, U>, at: usize) -> Option<__m256i> {
    // Each lane gets one character, its last byte lowest.
    const ORDER: [u8; 16] = *b"\x02\x01\x00\x80\x05\x04\x03\x80\x08\x07\x06\x80\x0B\x0A\x09\x80";
    let halves = [at, at + 12].map(|at| vector(utf8.block(at).bytes()));
    let order = _mm256_broadcastsi128_si256(vector(ORDER));
    let words = _mm256_shuffle_epi8(_mm256_setr_m128i(halves[0], halves[1]), order);
    let payload = _mm256_xor_si256(words, _mm256_set1_epi32(0xE0_8080));
    let pairs = _mm256_maddubs_epi16(payload, _mm256_set1_epi16(0x4001));
    (_mm256_testz_si256(payload, _mm256_set1_epi32(0xF0_C0C0)) != 0)
        .then_some(_mm256_madd_epi16(pairs, _mm256_set1_epi32(0x1000_0001)))
}

/// The code points that start at the `leads` of the first eight bytes.
#[inline]
#[target_feature(enable = "avx2")]
fn code_points(bytes: __m128i, leads: u8) -> __m256i {
    // By the high four bits of a leading byte: its payload, and the bits that a character of four
    // bytes has more.
    const PAYLOAD: [u8; 16] = *b"\x7F\x7F\x7F\x7F\x7F\x7F\x7F\x7F\0\0\0\0\x1F\x1F\x0F\x07";
    const EXCESS: [u8; 16] = [18, 18, 18, 18, 18, 18, 18, 18, 0, 0, 0, 0, 12, 12, 6, 0];
    // Each lane gets a leading byte and the three after it, the first lowest.
    const ONES: i32 = 0x0101_0101;
    let lanes =
        _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(ONES));
    let starts = _mm256_shuffle_epi8(_mm256_broadcastq_epi64(order_of(leads)), lanes);
    let places = _mm256_add_epi8(starts, _mm256_set1_epi32(0x0302_0100));
    let words = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bytes), places);
    let kinds = _mm256_and_si256(_mm256_srli_epi32(words, 4), _mm256_set1_epi32(0x0F));
    let kinds = _mm256_or_si256(kinds, _mm256_set1_epi32(0x0808_0800));
    let payload = _mm256_or_si256(look_up(PAYLOAD, kinds), _mm256_set1_epi32(0x3F3F_3F00));
    let pairs = _mm256_maddubs_epi16(_mm256_and_si256(words, payload), _mm256_set1_epi16(0x0140));
    let joined = _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x0001_1000));
    _mm256_srlv_epi32(joined, look_up(EXCESS, kinds))
}

#[inline]
#[target_feature(enable = "avx2")]
fn store<O: Unit>(place: &mut [MaybeUninit<O>; 8], codes: __m256i) {
    let halves =
        _mm_packus_epi32(_mm256_castsi256_si128(codes), _mm256_extracti128_si256(codes, 1));
    let place = place.as_mut_ptr();
    // SAFETY: each arm writes eight units, which are plain integers, and needs no alignment.
    unsafe {
        match size_of::<O>() {
            1 => _mm_storel_epi64(place.cast(), _mm_packus_epi16(halves, halves)),
            2 => _mm_storeu_si128(place.cast(), halves),
            _ => _mm256_storeu_si256(place.cast(), codes),
        }
    }
}

#[target_feature(enable = "avx2,popcnt")]
fn encode<U: Unit>(codes: &[[U; 8]], out: &mut Vec<u8>) {
    let all = |bits: u32| _mm256_set1_epi32(bits as i32);
    for units in codes {
        // SAFETY: each arm reads eight units, which are plain integers, and needs no alignment.
        let codes = unsafe {
            match size_of::<U>() {
                1 => _mm256_cvtepu8_epi32(_mm_loadl_epi64(units.as_ptr().cast())),
                2 => _mm256_cvtepu16_epi32(_mm_loadu_si128(units.as_ptr().cast())),
                _ => _mm256_loadu_si256(units.as_ptr().cast()),
            }
        };
        let two = _mm256_cmpgt_epi32(codes, all(0x7F));
        let three = _mm256_cmpgt_epi32(codes, all(0x7FF));
        let four = _mm256_cmpgt_epi32(codes, all(0xFFFF));
        let part = |shifted, bits| _mm256_and_si256(shifted, all(bits));
        let sixes = _mm256_or_si256(
            _mm256_or_si256(part(codes, 0x3F), part(_mm256_slli_epi32(codes, 2), 0x3F00)),
            _mm256_or_si256(
                part(_mm256_slli_epi32(codes, 4), 0x3F_0000),
                part(_mm256_slli_epi32(codes, 6), 0x0700_0000),
            ),
        );
        let longer =
            _mm256_xor_si256(part(three, 0xC080 ^ 0xE0_8080), part(four, 0xE0_8080 ^ 0xF080_8080));
        let marks = _mm256_xor_si256(all(0xC080), longer);
        let words = _mm256_blendv_epi8(codes, _mm256_or_si256(sixes, marks), two);
        let signs = |lanes| _mm256_movemask_ps(_mm256_castsi256_ps(lanes)) as usize;
        let (ones, twos) =
            (signs(_mm256_xor_si256(_mm256_xor_si256(two, three), four)), signs(three));
        crate::memory::reserve(out, 2 * BLOCK);
        let mut len = out.len();
        let halves = [_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)];
        for (words, shift) in halves.into_iter().zip([0, 4]) {
            let (ones, twos) = (ones >> shift & 0xF, twos >> shift & 0xF);
            let joined = _mm_shuffle_epi8(words, vector(JOININGS[twos << 4 | ones]));
            // SAFETY: there is room for two blocks, and each half takes at most one.
            unsafe { _mm_storeu_si128(out.as_mut_ptr().add(len).cast(), joined) };
            len += (4 + ones.count_ones() + 2 * twos.count_ones()) as usize;
        }
        // SAFETY: the bytes up to `len` were just written.
        unsafe { out.set_len(len) };
    }
}
