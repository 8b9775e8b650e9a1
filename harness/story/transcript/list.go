package transcript

// blockSize is how many items a list allocates at a time, once it is long.
const blockSize = 1 << 11

// A list is a slice that grows to millions of items. It does so by blocks, and so neither copies them nor has much room to spare.
type list[T any] struct {
	blocks [][]T
	len    int
}

func (l *list[T]) at(i int) *T { return &l.blocks[i/blockSize][i%blockSize] }

func (l *list[T]) last() *T { return l.at(l.len - 1) }

func (l *list[T]) push(item T) {
	block := l.len / blockSize
	if block == len(l.blocks) {
		l.blocks = append(l.blocks, make([]T, 0, min(l.len, blockSize)))
	}
	l.blocks[block] = append(l.blocks[block][:l.len%blockSize], item)
	l.len++
}
