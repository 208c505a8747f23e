//! The host functions of HEC and Octopus.

use std::convert::Infallible;
use std::fmt::Display;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

use crate::hec::{CallError, Guest};
use crate::{Config, Engine, HostError};

/// Gives a new machine one host function, if the machine is of its kind.
pub(super) type Attachment = dyn Fn(&mut Engine) + Send + Sync;

type Later<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// What a port's closure returns: a `T`, a `Result` whose error is a fault of the kind `host`, or a future of
/// either. `Form` tells these cases apart, and is always inferred.
pub trait PortReply<T, Form> {
    #[doc(hidden)]
    fn into_future(self) -> impl Future<Output = Result<T, String>> + Send + 'static;
}

impl<T: Send + 'static> PortReply<T, Infallible> for T {
    fn into_future(self) -> impl Future<Output = Result<T, String>> + Send + 'static {
        std::future::ready(Ok(self))
    }
}

impl<T: Send + 'static, E: Display> PortReply<T, fn(E)> for Result<T, E> {
    fn into_future(self) -> impl Future<Output = Result<T, String>> + Send + 'static {
        std::future::ready(self.map_err(|error| error.to_string()))
    }
}

impl<T, Form: 'static, F> PortReply<T, (Form,)> for F
where
    T: 'static,
    F: Future<Output: PortReply<T, Form>> + Send + 'static,
{
    async fn into_future(self) -> Result<T, String> {
        let reply = PortReply::into_future(self.await);
        reply.await
    }
}

/// The future that one machine waits for. The machine repeats its instruction until that is ready.
struct Awaited<T>(Mutex<Option<Later<T>>>);

impl<T> Awaited<T> {
    fn new() -> Self {
        Self(Mutex::new(None))
    }

    fn poll<E>(&self, waker: &Waker, start: impl FnOnce() -> Result<Later<T>, E>) -> Result<Poll<T>, E> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut future = slot.take().map_or_else(start, Ok)?;
        let poll = future.as_mut().poll(&mut Context::from_waker(waker));
        *slot = poll.is_pending().then_some(future);
        Ok(poll)
    }
}

impl<T> Awaited<Result<T, String>> {
    fn poll_port<Form, R: PortReply<T, Form>>(
        &self,
        waker: &Waker,
        reply: impl FnOnce() -> R,
    ) -> Poll<Result<T, String>> {
        let Ok(poll) = self.poll::<Infallible>(waker, || Ok(Box::pin(reply().into_future())));
        poll
    }
}

impl Config {
    fn attach(self, attachment: impl Fn(&mut Engine) + Send + Sync + 'static) -> Self {
        self.with(|settings| settings.attachments.push(Arc::new(attachment)))
    }

    fn attach_interrupt<F>(self, vector: u8, make: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Fn(&mut Guest<'_>) -> Result<(), CallError> + Send + Sync + 'static,
    {
        assert!(matches!(vector, 9 | 11..), "vector {vector} is the machine's own");
        self.attach(move |engine| {
            if let Engine::Hec(machine) = engine {
                machine.register_function(vector, make());
            }
        })
    }

    /// Makes HEC's `INT vector` call `function`, for one unit of fuel. After an error the registers are unchanged.
    ///
    /// ```
    /// use tercet::{Config, Program, hec::register::r};
    ///
    /// let config = Config::new().interrupt(20, |guest| {
    ///     guest.set_register(r(2), guest.register(r(2)) * 2);
    ///     Ok(())
    /// });
    /// let mut sandbox = config.start(&Program::hec("LBI $R2,21\nINT 20\nLBI $R1,20\nINT 0\nHALT")?)?;
    /// sandbox.run()?;
    /// assert_eq!(sandbox.output(), "42");
    /// # Ok::<(), tercet::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Unless `vector` is 9 or above 10.
    pub fn interrupt(
        self,
        vector: u8,
        function: impl Fn(&mut Guest<'_>) -> Result<(), CallError> + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(function);
        self.attach_interrupt(vector, move || {
            let function = function.clone();
            move |guest: &mut Guest<'_>| function(guest)
        })
    }

    /// As [`Config::interrupt`], for an answer that comes later. `start` reads the guest's request and makes a
    /// future, and `finish` hands the guest what that gave.
    ///
    /// ```
    /// use tercet::{Config, hec::register::r};
    ///
    /// async fn stock_of(item: u64) -> u64 { item % 7 }
    ///
    /// let config = Config::new().async_interrupt(
    ///     20,
    ///     |guest| Ok(stock_of(guest.register(r(2)))),
    ///     |guest, stock| Ok(guest.set_register(r(3), stock)),
    /// );
    /// ```
    pub fn async_interrupt<F: Future<Output: 'static> + Send + 'static>(
        self,
        vector: u8,
        start: impl Fn(&Guest<'_>) -> Result<F, CallError> + Send + Sync + 'static,
        finish: impl Fn(&mut Guest<'_>, F::Output) -> Result<(), CallError> + Send + Sync + 'static,
    ) -> Self {
        let halves = Arc::new((start, finish));
        self.attach_interrupt(vector, move || {
            let (halves, awaited) = (halves.clone(), Awaited::new());
            move |guest: &mut Guest<'_>| {
                let (start, finish) = &*halves;
                match awaited.poll(guest.waker(), || start(guest).map(|future| Box::pin(future) as _))? {
                    Poll::Ready(answer) => finish(guest, answer),
                    Poll::Pending => Err(HostError::Pending.into()),
                }
            }
        })
    }

    /// Makes Octopus's `in` from `port` take its byte from `device`, in place of what the port did before.
    ///
    /// ```
    /// use std::sync::mpsc;
    /// use tercet::{Config, Program};
    ///
    /// let (display, shown) = mpsc::channel();
    /// let config = Config::new().input_port(40, || 21).output_port(41, move |byte| display.send(byte));
    /// config.start(&Program::octopus("in [ 40 ], r0\nmuli 2, r0\nout r0, [ 41 ]")?)?.run()?;
    /// assert_eq!(shown.try_recv(), Ok(42));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn input_port<Form, R: PortReply<u8, Form>>(
        self,
        port: u8,
        device: impl Fn() -> R + Send + Sync + 'static,
    ) -> Self {
        let device = Arc::new(device);
        self.attach(move |engine| {
            if let Engine::Octopus(machine) = engine {
                let (device, awaited) = (device.clone(), Awaited::new());
                machine.attach_input(port, move |waker| awaited.poll_port(waker, &*device));
            }
        })
    }

    /// Makes Octopus's `out` to `port` give its byte to `device`. See [`Config::input_port`].
    pub fn output_port<Form, R: PortReply<(), Form>>(
        self,
        port: u8,
        device: impl Fn(u8) -> R + Send + Sync + 'static,
    ) -> Self {
        let device = Arc::new(device);
        self.attach(move |engine| {
            if let Engine::Octopus(machine) = engine {
                let (device, awaited) = (device.clone(), Awaited::new());
                machine.attach_output(port, move |waker, byte| awaited.poll_port(waker, || device(byte)));
            }
        })
    }
}
