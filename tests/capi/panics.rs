//! A panic inside the library comes back as an error. Only Rust can cause one: here, a `tracing` subscriber does.

use std::ffi::CStr;

use tracing::{Event, Metadata, Subscriber, span};
use vkiln::capi::{VkilnResult::*, *};

struct Haunted;

impl Subscriber for Haunted {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        panic!("the logger is haunted")
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[test]
fn a_panic_is_an_error_and_the_cache_goes_on() {
    let host = crate::host::Host::open();
    let draw = VkilnDraw { program: host.program(&[crate::host::VERTEX], 0), ..VkilnDraw::default() };
    let look_up = || vkiln_lookup(Some(unsafe { &mut *host.context }), Some(&draw), VKILN_MISS_WAIT, None);
    assert_eq!(tracing::subscriber::with_default(Haunted, look_up), VKILN_ERROR_PANIC);
    assert_eq!(unsafe { CStr::from_ptr(vkiln_error_message()) }, c"vkiln panicked: the logger is haunted");
    assert_eq!(look_up(), VKILN_OK);
}
