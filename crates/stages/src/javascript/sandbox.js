// Prepares an engine to serve many messages. Nothing that outlives a call can be changed by it: each call runs its
// code's top level anew, and everything that the code can reach from there is frozen.
//
// `makers` holds, by name, a function that runs a custom function's code and returns what that defines.
(makers) => {
  const { defineProperty, freeze, getOwnPropertyDescriptor, getPrototypeOf } = Object;

  for (const [name, make] of Object.entries(makers)) {
    if (!(name in globalThis)) globalThis[name] = (...values) => make()(...values);
  }
  for (const name of ["queueMicrotask", "FinalizationRegistry", "WeakRef", "Atomics", "SharedArrayBuffer"]) {
    delete globalThis[name];
  }
  // These two are accessors that keep their values in the engine, where freezing does not reach.
  for (const name of ["stackTraceLimit", "prepareStackTrace"]) delete Error[name];

  // A frozen property of a prototype would also forbid `error.name = …` and `counts["constructor"] = …`.
  const errors = [Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
  const roots = [globalThis];
  for (const { prototype } of [Object, Function, ...errors]) {
    for (const key of Reflect.ownKeys(prototype)) {
      const { value, writable } = getOwnPropertyDescriptor(prototype, key);
      if (!writable) continue;
      roots.push(value);
      defineProperty(prototype, key, {
        get: () => value,
        set(own) {
          defineProperty(this, key, { value: own, writable: true, enumerable: true, configurable: true });
        },
      });
    }
  }

  // Some prototypes have no name, and can be reached only from a value.
  roots.push(function* () {}, async function () {}, async function* () {});
  roots.push([].values(), ""[Symbol.iterator](), new Map().keys(), new Set().keys(), "".matchAll(/./g));
  roots.push([].values().map((item) => item), Iterator.from({ next() {} }), Iterator.concat?.());
  const seen = new Set();
  while (roots.length > 0) {
    const object = roots.pop();
    if (Object(object) !== object || seen.has(object)) continue;
    seen.add(freeze(object));
    roots.push(getPrototypeOf(object));
    for (const key of Reflect.ownKeys(object)) {
      const { value, get, set } = getOwnPropertyDescriptor(object, key);
      roots.push(value, get, set);
    }
  }
};
