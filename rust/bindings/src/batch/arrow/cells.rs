//! The buffers of an array, and the strings in them.
//!
//! Arrow's C data interface gives no buffer sizes. They follow from the type, the offset and the
//! length, for which a consumer has to take the producer's word. All that the buffers then say,
//! such as where a string starts, is checked against those sizes.

use std::slice;

use arrow_buffer::bit_util::get_bit;
use arrow_data::ffi::FFI_ArrowArray;
use arrow_schema::DataType;

/// The longest string that a view holds in itself.
const INLINE_BYTES: usize = 12;

pub(super) type Cells<'c> = Vec<Option<&'c [u8]>>;

/// Whether the values are strings rather than bytes, if they are either.
pub(super) fn holds_text(data_type: &DataType) -> Option<bool> {
    match data_type {
        DataType::Null | DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Some(true),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => Some(false),
        DataType::Dictionary(index, values) if index.is_integer() => holds_text(values),
        _ => None,
    }
}

/// The first `len` bytes of a buffer, a size that must follow from the array's type and length.
pub(super) fn buffer(array: &FFI_ArrowArray, index: usize, len: usize) -> Option<&[u8]> {
    let start = (index < array.num_buffers()).then(|| array.buffer(index))?;
    if len == 0 {
        return Some(&[]);
    }
    // SAFETY: a live array owns its buffers, and the format says that this one is so long.
    (!start.is_null() && isize::try_from(len).is_ok())
        .then(|| unsafe { slice::from_raw_parts(start, len) })
}

/// The number at a position of a buffer whose numbers are `width` bytes wide. A negative one comes
/// out large.
pub(super) fn number(numbers: &[u8], width: usize, at: usize) -> Option<usize> {
    let bytes = numbers.get(at * width..)?;
    match width {
        1 => bytes.first().map(|&byte| byte.into()),
        2 => Some(u16::from_ne_bytes(*bytes.first_chunk()?).into()),
        4 => u32::from_ne_bytes(*bytes.first_chunk()?).try_into().ok(),
        _ => u64::from_ne_bytes(*bytes.first_chunk()?).try_into().ok(),
    }
}

/// `None` if the array is not laid out as its type says.
pub(super) fn append_cells<'a>(
    array: &'a FFI_ArrowArray,
    data_type: &DataType,
    out: &mut Cells<'a>,
) -> Option<()> {
    let end = array.offset().checked_add(array.len()).filter(|&end| end < usize::MAX / 32)?;
    if array.is_empty() || *data_type == DataType::Null {
        out.resize(out.len() + array.len(), None);
        return Some(());
    }
    let validity = buffer(array, 0, end.div_ceil(8)).filter(|_| array.null_count_opt() != Some(0));
    let mut each = |cell: &dyn Fn(usize) -> Option<Option<&'a [u8]>>| {
        (array.offset()..end).try_for_each(|at| {
            out.push(if validity.is_none_or(|bits| get_bit(bits, at)) { cell(at)? } else { None });
            Some(())
        })
    };
    match data_type {
        DataType::Dictionary(index, value_type) => {
            let (width, mut values) = (index.primitive_width()?, Vec::new());
            append_cells(array.dictionary()?, value_type, &mut values)?;
            let indexes = buffer(array, 1, end * width)?;
            each(&|at| values.get(number(indexes, width, at)?).copied())
        }
        DataType::Utf8View | DataType::BinaryView => {
            // After the views come the strings, and last the sizes of their buffers.
            let (views, count) = (buffer(array, 1, end * 16)?, array.num_buffers().checked_sub(3)?);
            let sizes = buffer(array, 2 + count, count.checked_mul(8)?)?;
            each(&|at| {
                let [len, _, index, start] =
                    [0, 1, 2, 3].map(|part| number(views, 4, 4 * at + part));
                let bytes = match len? {
                    ..=INLINE_BYTES => &views[16 * at + 4..],
                    _ => buffer(array, 2 + index?, number(sizes, 8, index?)?)?.get(start?..)?,
                };
                bytes.get(..len?).map(Some)
            })
        }
        _ => {
            let width = if matches!(data_type, DataType::Utf8 | DataType::Binary) { 4 } else { 8 };
            let offsets = buffer(array, 1, (end + 1) * width)?;
            let size = number(offsets, width, end).filter(|&size| size >> (8 * width - 1) == 0)?;
            let data = buffer(array, 2, size)?;
            each(&|at| {
                data.get(number(offsets, width, at)?..number(offsets, width, at + 1)?).map(Some)
            })
        }
    }
}
