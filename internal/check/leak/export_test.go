package leak

// WithMemory lowers how much one index may take.
func (f *Finder) WithMemory(bytes int) *Finder {
	f.memory = bytes
	return f
}
