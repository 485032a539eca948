//! A thread that runs until its channel closes.

use std::{
    io,
    thread::{self, JoinHandle},
    time::Duration,
};

use crossbeam::channel::{self, Receiver, Sender};

pub(super) struct Service<T> {
    requests: Option<Sender<T>>,
    /// Closes when the thread ends.
    ended: Receiver<()>,
    thread: Option<JoinHandle<()>>,
    /// How long a drop waits before it leaves the thread behind.
    patience: Duration,
}

impl<T: Send + 'static> Service<T> {
    pub fn start(name: &str, patience: Duration, run: impl FnOnce(&Receiver<T>) + Send + 'static) -> io::Result<Self> {
        let ((requests, received), (alive, ended)) = (channel::unbounded(), channel::bounded(0));
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let _alive: Sender<()> = alive;
            run(&received);
        })?;
        Ok(Self { requests: Some(requests), ended, thread: Some(thread), patience })
    }

    /// `None` if the thread has ended.
    pub fn send(&self, request: T) -> Option<()> {
        self.requests.as_ref()?.send(request).ok()
    }
}

impl<T> Drop for Service<T> {
    fn drop(&mut self) {
        self.requests = None;
        if self.ended.recv_timeout(self.patience).is_err_and(|error| error.is_disconnected()) {
            let _ = self.thread.take().map(JoinHandle::join);
        }
    }
}
