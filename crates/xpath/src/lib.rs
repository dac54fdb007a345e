//! One tree for XML and JSON, with XPath 3.1 and JSONPath over it.
