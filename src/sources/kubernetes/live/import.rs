//! Lists every resource of a cluster once, through `kubectl get --raw`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::engine::CancelToken;
use crate::sources::kubernetes::live::error::LiveError;
use crate::sources::kubernetes::live::kubectl::Kubectl;
use crate::sources::kubernetes::live::list::{Freshness, Lister};
use crate::sources::kubernetes::live::store::{Resource, Store};
use crate::sources::kubernetes::reduced::Variants;

const CONCURRENT_LISTS: usize = 7;

/// `after_login` is called once the first kind has come.
pub fn list_all(
    kubectl: &Kubectl,
    may_prompt: bool,
    after_login: &mut dyn FnMut(),
    cancel: &CancelToken,
) -> Result<Store, LiveError> {
    let resources = Vec::from_iter(Resource::all());
    let store = Mutex::new(Store::default());
    let variants = Variants::default();
    let done = AtomicUsize::new(0);
    let list = |server: &Kubectl, resource| -> Result<(), LiveError> {
        let timeout = server.client.timeout;
        let listing = Lister { server, resource, variants: &variants, timeout, on_object: &|| () }
            .list(Freshness::Any)
            .map_err(|cause| LiveError::CannotList { resource, cause: cause.into() })?;
        store.lock().unwrap_or_else(PoisonError::into_inner).add(resource, listing);
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        cancel.report_progress(done as u64, resources.len() as u64);
        Ok(())
    };

    // The first kind is listed alone, so that the user logs in once and the other calls find the
    // token.
    let mut for_login = kubectl.clone();
    for_login.client.may_prompt = may_prompt;
    list(&for_login, resources[0])?;
    after_login();

    let next = AtomicUsize::new(1);
    let list_remaining = || -> Result<(), LiveError> {
        while let Some(&resource) = resources.get(next.fetch_add(1, Ordering::Relaxed)) {
            // A failure stops the other threads from starting on another kind.
            list(kubectl, resource)
                .inspect_err(|_| next.store(resources.len(), Ordering::Relaxed))?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..CONCURRENT_LISTS).map(|_| scope.spawn(list_remaining)).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or(Err(LiveError::ReaderPanicked)))
    })?;
    Ok(store.into_inner().unwrap_or_else(PoisonError::into_inner))
}
