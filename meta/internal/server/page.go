package server

import (
	"iter"

	"google.golang.org/protobuf/proto"
)

// sendPages sends the items in pages of about maxMessage bytes, and one empty page if there are none.
func sendPages[Item proto.Message](items iter.Seq[Item], send func([]Item) error) error {
	var page []Item
	size := 0
	for item := range items {
		n := proto.Size(item) + framing
		if size+n > maxMessage && len(page) > 0 {
			if err := send(page); err != nil {
				return err
			}
			page, size = nil, 0
		}
		page, size = append(page, item), size+n
	}
	return send(page)
}

// framing is the most that a field's tag and length add to its size.
const framing = 6
