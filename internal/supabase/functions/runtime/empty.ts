// Stands in for a module that has only types, or that adds what the runtime already has.
export {};
