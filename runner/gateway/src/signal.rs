//! A value that is set once, and can be waited for.

use tokio::sync::SetOnce;

pub struct Signal<T>(SetOnce<T>);

impl<T> Default for Signal<T> {
    fn default() -> Self {
        Self(SetOnce::new())
    }
}

impl<T> Signal<T> {
    /// The first value stays.
    pub fn raise(&self, value: T) {
        let _ = self.0.set(value);
    }

    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    pub async fn wait(&self) -> &T {
        self.0.wait().await
    }
}
