//! Work spread over threads that live for one call, so that a forked process can do it too.

use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::memory::{self, OutOfMemory};

/// The size of a piece of work that leaves little behind.
pub const PIECE_BYTES: usize = 128 << 10;
/// What a row counts for, apart from its text.
const ROW_BYTES: usize = 64;
/// The address space that a thread takes to set up a heap. Without one, even its smallest
/// allocations fail, and those abort.
const THREAD_BYTES: usize = 132 << 20;
/// How often the caller is asked whether to go on.
const POLL_EVERY: Duration = Duration::from_millis(50);
/// Reading the clock for each row would cost a small one a twentieth of its time.
const ROWS_FOR_CLOCK: u8 = 4;

/// Cuts rows of these sizes into pieces of about `piece_bytes`.
pub fn pieces(
    sizes: impl ExactSizeIterator<Item = usize>,
    piece_bytes: usize,
) -> Vec<Range<usize>> {
    let (mut pieces, mut start, mut bytes, rows) = (Vec::new(), 0, 0, sizes.len());
    for (row, size) in sizes.enumerate() {
        bytes += size + ROW_BYTES;
        if bytes >= piece_bytes || row + 1 == rows {
            pieces.push(start..row + 1);
            (start, bytes) = (row + 1, 0);
        }
    }
    pieces
}

/// Says between two rows whether the work is to go on. The size of a row does not tell how long
/// it takes, so this goes by the clock.
pub struct Watch<'w> {
    is_stopped: &'w AtomicBool,
    /// Gives whether to go on.
    poll: Option<&'w mut dyn FnMut() -> bool>,
    polled: Instant,
    rows: u8,
}

impl<'w> Watch<'w> {
    /// One that ends the work when the flag is set, and sets it when `poll` says so.
    pub fn new(is_stopped: &'w AtomicBool, poll: Option<&'w mut dyn FnMut() -> bool>) -> Self {
        Self { is_stopped, poll, polled: Instant::now(), rows: 0 }
    }

    /// Whether to take another row.
    #[inline]
    pub fn goes_on(&mut self) -> bool {
        self.rows = (self.rows + 1) % ROWS_FOR_CLOCK;
        if let Some(poll) = &mut self.poll
            && self.rows == 0
            && self.polled.elapsed() >= POLL_EVERY
            && !self.is_stopped.load(Relaxed)
        {
            self.is_stopped.fetch_or(!poll(), Relaxed);
            self.polled = Instant::now();
        }
        !self.is_stopped.load(Relaxed)
    }
}

/// The rows of a piece. They end early when the work is stopped, and its result is then dropped.
pub struct Piece<'p, 'w> {
    /// Those that are still to come.
    pub rows: Range<usize>,
    watch: &'p mut Watch<'w>,
}

impl Iterator for Piece<'_, '_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        self.rows.next().filter(|_| self.watch.goes_on())
    }
}

/// The result of `work` for each piece, in order. Each of up to `workers` threads has its own
/// `state`. The calling thread is one of them, and calls `poll`, whose error ends the work.
pub fn map<S, R: Send, E>(
    pieces: &[Range<usize>],
    workers: usize,
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, Piece<'_, '_>) -> R + Sync,
    mut poll: impl FnMut() -> Result<(), E>,
) -> Result<Vec<R>, E> {
    let (next, is_stopped) = (AtomicUsize::new(0), AtomicBool::new(false));
    let lacks_memory = AtomicBool::new(false);
    let take_pieces = |watch: &mut Watch<'_>| {
        let (mut state, mut done) = (state(), Vec::new());
        while let Some(rows) = pieces.get(next.fetch_add(1, Relaxed)).filter(|_| watch.goes_on()) {
            match memory::attempt(|| work(&mut state, Piece { rows: rows.clone(), watch })) {
                Ok(result) => done.push((rows.start, result)),
                Err(OutOfMemory) => {
                    [&lacks_memory, &is_stopped].iter().for_each(|flag| flag.store(true, Relaxed))
                }
            }
        }
        done
    };
    let mut outcome = Ok(());
    let mut goes_on = || {
        outcome = poll();
        outcome.is_ok()
    };
    let mut done = thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let spawn = |_| {
            let (sender, take_pieces, is_stopped) = (sender.clone(), &take_pieces, &is_stopped);
            let help = move || _ = sender.send(take_pieces(&mut Watch::new(is_stopped, None)));
            thread::Builder::new().spawn_scoped(scope, help).ok()
        };
        // Where the system gives no more threads, those that run do all the work.
        let has_room = |_: &usize| {
            let mut room = Vec::<u8>::new();
            room.try_reserve(THREAD_BYTES).is_ok() && black_box(room).is_empty()
        };
        (1..workers.min(pieces.len())).take_while(has_room).map_while(spawn).for_each(drop);
        drop(sender);
        let mut watch = Watch::new(&is_stopped, Some(&mut goes_on));
        let mut done = take_pieces(&mut watch);
        loop {
            match results.recv_timeout(POLL_EVERY) {
                Ok(more) => done.extend(more),
                Err(RecvTimeoutError::Timeout) => _ = watch.goes_on(),
                Err(RecvTimeoutError::Disconnected) => return done,
            }
        }
    });
    outcome?;
    if lacks_memory.into_inner() {
        OutOfMemory.unwind();
    }
    done.sort_unstable_by_key(|&(start, _)| start);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
