package recorder

import (
	"bufio"
	"encoding/binary"
	"net/http"
	"strings"
)

// withoutHandshake splits the bytes of a hijacked connection into the status of its HTTP response and what follows that
// response's header. If they start with anything else, the status is 0 and all of them are returned.
func withoutHandshake(raw string) (status int, rest string) {
	head, rest, _ := strings.Cut(raw, "\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(head+"\r\n\r\n")), nil)
	if err != nil {
		return 0, raw
	}
	_ = response.Body.Close()
	return response.StatusCode, rest
}

// messages returns the payloads of a run of WebSocket frames (RFC 6455, section 5.2), one message to a line. The fragments
// of a message are joined, so that a search finds text that was split between them. An unfinished frame gives what it has.
func messages(frames string) string {
	var data, control []byte
	for len(frames) >= 2 {
		last, isControl, masked := frames[0]&0x80 != 0, frames[0]&0x08 != 0, frames[1]&0x80 != 0
		length := uint64(frames[1] & 0x7f)
		lengthBytes := map[uint64]int{126: 2, 127: 8}[length]
		start := 2 + lengthBytes
		if masked {
			start += 4
		}
		if len(frames) < start {
			break
		}
		if lengthBytes > 0 {
			length = binary.BigEndian.Uint64(append(make([]byte, 8-lengthBytes), frames[2:2+lengthBytes]...))
		}
		end := start + int(min(length, uint64(len(frames)-start)))
		payload := []byte(frames[start:end])
		for i := 0; masked && i < len(payload); i++ {
			payload[i] ^= frames[start-4+i%4]
		}
		switch frames = frames[end:]; {
		case isControl && len(payload) > 0: // a ping or a close can come between two fragments, so it goes at the end
			control = append(append(control, payload...), '\n')
		case !isControl && last:
			data = append(append(data, payload...), '\n')
		default:
			data = append(data, payload...)
		}
	}
	return string(append(data, control...))
}
