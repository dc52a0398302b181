//! A bar on the terminal, for work that turns out to be long.

use indicatif::{ProgressBar, ProgressStyle};
use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use tdopt_opt::Progress;

/// Most files are done sooner, and show nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

pub(super) fn watch<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    if !std::io::stderr().is_terminal() {
        return work(progress);
    }
    std::thread::scope(|scope| {
        // The watcher stops when the sender is dropped, by a panic too.
        let (_working, finished) = mpsc::channel::<()>();
        scope.spawn(move || {
            let lasts = |time| finished.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if lasts(PATIENCE) {
                draw(progress, || lasts(TICK));
            }
        });
        work(progress)
    })
}

fn draw(progress: &Progress, goes_on: impl Fn() -> bool) {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} functions, {elapsed}");
    let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
    while goes_on() {
        // Until the file has been read, there is nothing to count.
        if let (done, total @ 1..) = progress.functions() {
            bar.set_length(total);
            bar.set_position(done);
        }
    }
    bar.finish_and_clear();
}

/// Shows on a terminal that `work` goes on, and for how long it has.
pub(super) fn spin<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}");
    let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
    bar.set_message(what.to_owned());
    bar.enable_steady_tick(TICK);
    let outcome = work();
    bar.finish_and_clear();
    outcome
}
