package source

import "sync"

// Cache holds values up to a total size, and forgets the oldest. It is safe for concurrent use.
type Cache[V any] struct {
	Limit int

	mu     sync.Mutex
	values map[string]V
	order  []sized
	size   int
}

type sized struct {
	key  string
	size int
}

// Get returns a value, if it is held.
func (c *Cache[V]) Get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	v, ok := c.values[key]
	return v, ok
}

// Add holds a value, unless its key has one.
func (c *Cache[V]) Add(key string, v V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.values[key]; ok {
		return
	}
	if c.values == nil {
		c.values = map[string]V{}
	}
	c.values[key], c.order, c.size = v, append(c.order, sized{key, size}), c.size+size
	for c.size > c.Limit {
		delete(c.values, c.order[0].key)
		c.size, c.order = c.size-c.order[0].size, c.order[1:]
	}
}
