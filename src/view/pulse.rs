//! Tells a view when to look again: at any write to the store, from any host, and when a daemon here dies.

use std::fs::File;
use std::io::{self, Read};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, sleep};
use std::time::Duration;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use crate::config::Home;
use crate::store::{Store, bell_of};

/// The least time between two looks, in which writes gather.
const PACE: Duration = Duration::from_millis(25);
/// One more look follows this long after the last write, for one that was still committing.
const ECHO: Duration = Duration::from_millis(100);
/// Ages, days and other hosts' leases change with no write.
const TICK: Duration = Duration::from_secs(5);

/// `listener` is given over to this. `look` is called from a thread that lasts as long as the process.
pub fn on_change(home: &Home, listener: Store, look: impl Fn() + Send + 'static) -> io::Result<()> {
    let (tell, told) = mpsc::sync_channel(1);
    let watcher = inotify::init(CreateFlags::CLOEXEC)?;
    // The kernel closes a daemon's lock, however it ends.
    inotify::add_watch(&watcher, home.run_folder(), WatchFlags::CLOSE_WRITE)?;
    if listener.is_shared() {
        let tell = tell.clone();
        thread::spawn(move || listen(&listener, &tell));
    } else {
        let bell = bell_of(&home.store_file());
        File::create(&bell)?;
        inotify::add_watch(&watcher, &bell, WatchFlags::CLOSE_WRITE)?;
    }
    let mut events = File::from(watcher);
    thread::spawn(move || {
        while events.read(&mut [0; 4_096]).is_ok() {
            let _ = tell.try_send(());
        }
    });
    thread::spawn(move || {
        let mut patience = ECHO;
        loop {
            patience = if told.recv_timeout(patience).is_ok() { ECHO } else { TICK };
            look();
            sleep(PACE);
        }
    });
    Ok(())
}

fn listen(store: &Store, tell: &SyncSender<()>) {
    let mut was_deaf = true;
    loop {
        if store.ask_for_next_write().is_err() {
            was_deaf = true;
            sleep(Duration::from_secs(1));
            continue;
        }
        if was_deaf {
            let _ = tell.try_send(());
        }
        was_deaf = store.await_any_write(TICK);
        if was_deaf {
            let _ = tell.try_send(());
            sleep(PACE * 2);
        }
    }
}
