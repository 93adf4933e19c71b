package proxy

import (
	"crypto/tls"
	"encoding/base64"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/textproto"
	"strings"

	"pgtrial/internal/record"
)

// mailPorts are those at which mail services take SMTP.
var mailPorts = []int{25, 465, 587, 2465, 2525, 2587}

// holdMail is an SMTP server that accepts any login and any message, and delivers none.
func (o *Outbound) holdMail(conn net.Conn, host string, config *tls.Config) {
	client := textproto.NewConn(conn)
	var envelope []string
	for reply := "220 pgtrial ESMTP"; client.PrintfLine("%s", reply) == nil; {
		line, err := client.ReadLine()
		if err != nil {
			return
		}
		done := o.Busy()
		verb, rest, _ := strings.Cut(line, " ")
		switch reply = "250 OK"; strings.ToUpper(verb) {
		case "EHLO":
			reply = "250-pgtrial\r\n250-STARTTLS\r\n250-8BITMIME\r\n250 AUTH PLAIN LOGIN"
		case "STARTTLS":
			_ = client.PrintfLine("220 Go ahead")
			secured := tls.Server(conn, config)
			if client = textproto.NewConn(secured); secured.Handshake() != nil { //nolint:noctx // the app's end closes it
				o.Record(record.Request{URL: "smtp://" + host, Outcome: record.Held, Unread: true})
			}
			_, _ = client.ReadLine() // its second EHLO
			reply = "250-pgtrial\r\n250-8BITMIME\r\n250 AUTH PLAIN LOGIN"
		case "AUTH":
			mechanism, _, begun := strings.Cut(strings.ToUpper(rest), " ")
			challenges := map[string][]string{"PLAIN": {""}, "LOGIN": {"VXNlcm5hbWU6", "UGFzc3dvcmQ6"}}[mechanism]
			for i, challenge := range challenges {
				if i > 0 || !begun {
					_ = client.PrintfLine("334 %s", challenge)
					_, _ = client.ReadLine()
				}
			}
			reply = "235 Accepted"
		case "MAIL":
			envelope = []string{line}
		case "RCPT":
			envelope = append(envelope, line)
		case "DATA":
			_ = client.PrintfLine("354 Go ahead")
			raw, err := io.ReadAll(io.LimitReader(client.DotReader(), mostBody))
			text := strings.Join(append(envelope, mailText(string(raw))), "\n")
			o.Record(record.Request{
				URL: "smtp://" + host, Outcome: record.Held, Method: "MAIL", Body: strings.ToValidUTF8(text, "\uFFFD"),
				Unread: err != nil || len(raw) == mostBody,
			})
		case "QUIT":
			reply = "221 Bye"
		}
		done()
	}
}

// mailText undoes a message's encodings, so that it can be searched.
func mailText(raw string) string {
	message, err := mail.ReadMessage(strings.NewReader(raw))
	if err != nil {
		return raw
	}
	body, err := partText(textproto.MIMEHeader(message.Header), message.Body, 0)
	if err != nil {
		return raw
	}
	head, _, _ := strings.Cut(raw, "\n\n")
	if decoded, err := new(mime.WordDecoder).DecodeHeader(head); err == nil {
		head = decoded
	}
	return head + "\n\n" + body
}

func partText(header textproto.MIMEHeader, body io.Reader, depth int) (text string, err error) {
	const deepest = 10
	if _, params, _ := mime.ParseMediaType(header.Get("Content-Type")); params["boundary"] != "" && depth < deepest {
		for parts := multipart.NewReader(body, params["boundary"]); ; {
			part, err := parts.NextRawPart()
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a message that was cut off
				return text, nil
			} else if err != nil {
				return "", err
			}
			more, err := partText(part.Header, part, depth+1)
			if text += more + "\n"; err != nil {
				return "", err
			}
		}
	}
	switch strings.ToLower(header.Get("Content-Transfer-Encoding")) {
	case "base64":
		body = base64.NewDecoder(base64.StdEncoding, body)
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	}
	raw, err := io.ReadAll(body)
	return string(raw), err
}
