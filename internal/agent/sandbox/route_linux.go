package sandbox

import (
	"bytes"
	"encoding/binary"
	"syscall"
)

// claimAddresses is "ip route add local default dev lo".
func (n *Network) claimAddresses() error {
	request := struct {
		syscall.NlMsghdr
		Route  syscall.RtMsg
		Key    syscall.RtAttr
		Device uint32
	}{
		NlMsghdr: syscall.NlMsghdr{Type: syscall.RTM_NEWROUTE, Flags: syscall.NLM_F_REQUEST | syscall.NLM_F_CREATE | syscall.NLM_F_ACK},
		Route: syscall.RtMsg{
			Family: syscall.AF_INET, Table: syscall.RT_TABLE_LOCAL, Protocol: syscall.RTPROT_BOOT,
			Scope: syscall.RT_SCOPE_HOST, Type: syscall.RTN_LOCAL,
		},
		Key: syscall.RtAttr{Len: syscall.SizeofRtAttr + 4, Type: syscall.RTA_OIF}, Device: 1,
	}
	request.Len = uint32(binary.Size(request))
	var message bytes.Buffer
	if err := binary.Write(&message, binary.NativeEndian, request); err != nil {
		return err
	}
	file, err := n.socket(syscall.AF_NETLINK, syscall.SOCK_RAW, func(fd int) error {
		// With an address, the kernel asks for the rights of the sender, who owns the namespace, and not of the socket's maker.
		if err := syscall.Sendto(fd, message.Bytes(), 0, &syscall.SockaddrNetlink{Family: syscall.AF_NETLINK}); err != nil {
			return err
		}
		reply := make([]byte, 1024)
		if _, _, err := syscall.Recvfrom(fd, reply, 0); err != nil {
			return err
		}
		if code := int32(binary.NativeEndian.Uint32(reply[syscall.SizeofNlMsghdr:])); code != 0 {
			return syscall.Errno(-code)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return file.Close()
}
