mod decoding;
mod parsers;
mod paths;
