package traffic

import "math/bits"

// The fields of a packet.
const (
	protocol = iota
	destinationPort
	destination
	source
	sourcePort
	fieldCount
)

// box is the packets whose every field lies in the set given for it.
type box [fieldCount]spans

// fieldMask has a bit for each field.
type fieldMask uint8

func (m fieldMask) has(field int) bool { return m&(1<<field) != 0 }
func (m fieldMask) count() int         { return bits.OnesCount8(uint8(m)) }

// cut is a box that takes part of another. In the fields of the mask it holds only some of the
// other's values.
type cut struct {
	box  *box
	mask fieldMask
}

// sortSteps is the charge for sorting one span.
const sortSteps = 8

// search compares boxes and counts the work. Once it is spent its answers mean nothing, so a
// caller asks spent before it believes one.
type search struct {
	families [2]spans
	steps    int
}

func (s *search) spent() bool { return s.steps < 0 }

func (s *search) overlap(a, b *box) bool {
	for field := range a {
		s.steps -= min(len(a[field]), len(b[field]))
		if !a[field].overlaps(b[field]) {
			return false
		}
	}
	return true
}

// uncovered returns the fields in which b has values that cover lacks.
func (s *search) uncovered(b, cover *box) fieldMask {
	var mask fieldMask
	for field := range b {
		s.steps -= min(len(b[field]), len(cover[field]))
		if !cover[field].contains(b[field]) {
			mask |= 1 << field
		}
	}
	return mask
}

// cuts returns the covers that overlap b, or false if one of them holds it all.
func (s *search) cuts(b *box, covers []*box) ([]cut, bool) {
	cuts := make([]cut, 0, len(covers))
	for _, cover := range covers {
		if !s.overlap(b, cover) {
			continue
		}
		mask := s.uncovered(b, cover)
		if mask == 0 {
			return nil, false
		}
		cuts = append(cuts, cut{cover, mask})
	}
	return cuts, true
}

// inFamily returns the packets of b that are IPv4 (0) or IPv6 (1).
func (s *search) inFamily(b box, family int) (box, bool) {
	s.steps -= len(b[source]) + len(b[destination])
	b[source] = b[source].intersect(s.families[family])
	b[destination] = b[destination].intersect(s.families[family])
	return b, len(b[source]) > 0 && len(b[destination]) > 0
}

// paired drops the addresses that have none of their family on the other side, since no packet
// goes from IPv4 to IPv6. It returns false if no packet is left.
func (s *search) paired(b box) (box, bool) {
	v4, has4 := s.inFamily(b, 0)
	v6, has6 := s.inFamily(b, 1)
	switch {
	case has4 && has6:
		return b, true
	case has4:
		return v4, true
	}
	return v6, has6
}

// free returns some packets of b that no cover holds, all of one family, or false if there are none.
func (s *search) free(b box, covers []*box) (box, bool) {
	for family := range s.families {
		if part, ok := s.inFamily(b, family); ok {
			if found, ok := s.descend(part, covers); ok {
				return found, true
			}
		}
	}
	return box{}, false
}

// descend shrinks b without guessing for as long as it can, and then tries each half.
func (s *search) descend(b box, covers []*box) (box, bool) {
	for !s.spent() {
		cuts, open := s.cuts(&b, covers)
		if !open || len(cuts) == 0 {
			return b, open
		}
		covers = boxesOf(cuts)
		if s.dodge(&b, cuts) {
			continue
		}
		if trimmed, left := s.trim(&b, cuts); !left {
			break
		} else if trimmed {
			continue
		}
		field := mostCut(cuts)
		low := b
		low[field], b[field] = b[field].halves()
		if found, ok := s.descend(low, covers); ok {
			return found, true
		}
	}
	return box{}, false
}

// dodge narrows one field to the values that lie only in covers that hold the whole field.
// Such values meet the fewest covers, so if b has a free packet at all, it has one there.
func (s *search) dodge(b *box, cuts []cut) bool {
	for field := range b {
		rest, isCut := s.without(b, field, cuts, func(m fieldMask) bool { return m.has(field) })
		if isCut && len(rest) > 0 {
			b[field] = rest
			return true
		}
	}
	return false
}

// trim takes from b each cut whose removal leaves a box: one that is partial in one field only.
func (s *search) trim(b *box, cuts []cut) (trimmed, left bool) {
	for field := range b {
		rest, isCut := s.without(b, field, cuts, func(m fieldMask) bool { return m == 1<<field })
		if len(rest) == 0 {
			return true, false
		}
		b[field], trimmed = rest, trimmed || isCut
	}
	return trimmed, true
}

// without returns a field of b less the values of the chosen cuts, and whether any was chosen.
func (s *search) without(b *box, field int, cuts []cut, chosen func(fieldMask) bool) (spans, bool) {
	var sets []spans
	for _, c := range cuts {
		if chosen(c.mask) {
			sets = append(sets, c.box[field])
			s.steps -= sortSteps * len(c.box[field])
		}
	}
	if len(sets) == 0 {
		return b[field], false
	}
	s.steps -= len(b[field])
	return b[field].minus(union(sets...)), true
}

func mostCut(cuts []cut) int {
	var counts [fieldCount]int
	most := 0
	for _, c := range cuts {
		for field := range counts {
			if c.mask.has(field) {
				counts[field]++
				if counts[field] > counts[most] {
					most = field
				}
			}
		}
	}
	return most
}

func boxesOf(cuts []cut) []*box {
	boxes := make([]*box, len(cuts))
	for i, c := range cuts {
		boxes[i] = c.box
	}
	return boxes
}
