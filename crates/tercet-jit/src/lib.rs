//! Lowers the hot code of Tercet's machines to native code.
