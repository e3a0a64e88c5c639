//! Work spread over threads that live for one call, so that a forked process can do it too.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

/// The size at which a piece of work ends.
const PIECE_BYTES: usize = 128 << 10;
/// What a row counts for, apart from its text.
const ROW_BYTES: usize = 64;
/// How often the caller is asked whether to go on.
const POLL_EVERY: Duration = Duration::from_millis(50);

/// Cuts rows of these sizes into pieces of about equal work, whatever the number of workers is.
pub fn pieces(sizes: impl ExactSizeIterator<Item = usize>) -> Vec<Range<usize>> {
    let (mut pieces, mut start, mut bytes, rows) = (Vec::new(), 0, 0, sizes.len());
    for (row, size) in sizes.enumerate() {
        bytes += size + ROW_BYTES;
        if bytes >= PIECE_BYTES || row + 1 == rows {
            pieces.push(start..row + 1);
            (start, bytes) = (row + 1, 0);
        }
    }
    pieces
}

/// The result of `work` for each piece, in order. Each of up to `workers` threads has its own
/// `state`. The calling thread is one of them, and calls `poll`, whose error ends the work.
pub fn map<S, R: Send, E>(
    pieces: &[Range<usize>],
    workers: usize,
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, Range<usize>) -> R + Sync,
    mut poll: impl FnMut() -> Result<(), E>,
) -> Result<Vec<R>, E> {
    let next = AtomicUsize::new(0);
    let take_pieces = |between: &mut dyn FnMut()| {
        let (mut state, mut done) = (state(), Vec::new());
        while let Some(piece) = pieces.get(next.fetch_add(1, Relaxed)) {
            done.push((piece.start, work(&mut state, piece.clone())));
            between();
        }
        done
    };
    let (mut polled, mut outcome) = (Instant::now(), Ok(()));
    let mut done = thread::scope(|scope| {
        // Where the system gives no more threads, those that run do all the work.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, || take_pieces(&mut || ())).ok();
        let helpers: Vec<_> = (1..workers.min(pieces.len())).map_while(spawn).collect();
        let mut done = take_pieces(&mut || {
            if polled.elapsed() >= POLL_EVERY {
                (outcome, polled) = (poll(), Instant::now());
                if outcome.is_err() {
                    next.store(pieces.len(), Relaxed);
                }
            }
        });
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    outcome?;
    done.sort_unstable_by_key(|&(start, _)| start);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
