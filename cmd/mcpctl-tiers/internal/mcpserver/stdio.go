package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxLine leaves room for a prompt of 1 MiB in which every byte is escaped.
const maxLine = 16 << 20

// stdio is the server's transport. The SDK's own ends the session at the first line that it cannot read, and drops
// the calls under way when its input ends. This one answers such a line, and stays open until it is closed.
type stdio struct {
	messages chan jsonrpc.Message
	ended    chan struct{} // the input has ended
	closed   chan struct{}
	close    func()

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	waiting map[jsonrpc.ID]*batch // the calls that have no reply yet; nil for one that came alone
	replied chan struct{}         // gets a signal after a reply
}

// batch collects the replies to the calls of one line, which protocols before 2025-06-18 allow.
type batch struct {
	left    int
	replies [][]byte
}

func newStdio(in io.Reader, out io.Writer) *stdio {
	s := &stdio{
		messages: make(chan jsonrpc.Message), ended: make(chan struct{}), closed: make(chan struct{}),
		out: out, waiting: map[jsonrpc.ID]*batch{}, replied: make(chan struct{}, 1),
	}
	s.close = sync.OnceFunc(func() { close(s.closed) })
	go s.readLines(bufio.NewReaderSize(in, 64<<10))
	return s
}

func (s *stdio) Connect(context.Context) (mcp.Connection, error) { return s, nil }
func (s *stdio) SessionID() string                               { return "" }
func (s *stdio) Close() error                                    { s.close(); return nil }

func (s *stdio) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-s.messages:
		return message, nil
	case <-s.closed:
		return nil, io.EOF
	}
}

func (s *stdio) readLines(in *bufio.Reader) {
	defer close(s.ended)
	const ends = 256 // what is kept of each end of a line that is too long, to find its id
	for err := error(nil); err == nil; {
		var line, part []byte
		tooLong := false
		for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
			part, err = in.ReadSlice('\n')
			if line = append(line, part...); len(line) > maxLine {
				line, tooLong = append(line[:ends], line[len(line)-ends:]...), true
			}
		}
		if line = bytes.TrimSpace(line); tooLong {
			_ = s.writeLine(refusal(line, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the line is longer than the limit of %d MiB", maxLine>>20)))
		} else if len(line) > 0 {
			s.accept(line)
		}
	}
}

// accept passes a line's messages on, and answers at once what it cannot pass on.
func (s *stdio) accept(line []byte) {
	items, group := []json.RawMessage{line}, (*batch)(nil)
	if line[0] == '[' && json.Unmarshal(line, &items) == nil && len(items) > 0 {
		group = &batch{left: 1} // held open until all its calls are counted
	} else {
		items = []json.RawMessage{line}
	}
	for _, item := range items {
		message, code, err := s.admit(item, group)
		if err != nil {
			_ = s.reply(group, refusal(item, code, err.Error()), 0) // a broken output ends the session at the next reply
			continue
		}
		select {
		case s.messages <- message:
		case <-s.closed:
		}
	}
	if group != nil {
		_ = s.reply(group, nil, 1)
	}
}

func (s *stdio) admit(item []byte, group *batch) (_ jsonrpc.Message, code int, _ error) {
	var head struct{ ID, Method, Result, Error json.RawMessage }
	if err := json.Unmarshal(item, &head); errors.As(err, new(*json.SyntaxError)) {
		return nil, jsonrpc.CodeParseError, errors.New("expected one JSON value on each line")
	}
	message, err := jsonrpc.DecodeMessage(item)
	if err != nil || head.Method == nil && head.Result == nil && head.Error == nil {
		return nil, jsonrpc.CodeInvalidRequest, errors.New(`expected a JSON-RPC request: an object with "jsonrpc": "2.0" and a method`)
	}
	if head.Method != nil && head.ID != nil && !usableID(head.ID) {
		return nil, jsonrpc.CodeInvalidRequest, errors.New("expected an id that is a string, or an integer of at most 53 bits")
	}
	// A subscription gets no reply for as long as the session lasts, so nothing waits for one.
	if call, ok := message.(*jsonrpc.Request); ok && call.IsCall() && call.Method != "subscriptions/listen" {
		s.mu.Lock()
		defer s.mu.Unlock()
		if _, taken := s.waiting[call.ID]; taken {
			return nil, jsonrpc.CodeInvalidRequest, errors.New("a call with this id is still under way")
		}
		if s.waiting[call.ID] = group; group != nil {
			group.left++
		}
	}
	return message, 0, nil
}

// usableID reports whether the SDK answers under this very id. It would drop a call whose id is null, and round a number.
func usableID(id []byte) bool {
	_, err := strconv.ParseInt(string(id), 10, 54)
	return err == nil || id[0] == '"'
}

// An id at the top level, before or after all that is nested.
var idPattern = regexp.MustCompile(`^\{[^{}\[]*?"id"\s*:\s*(-?\d+|"[\w.:-]*")\s*[,}]|[,{]\s*"id"\s*:\s*(-?\d+|"[\w.:-]*")\s*(?:,[^{}\[\]]*)?\}$`)

// refusal is the protocol error for a line. It has the line's id if that can be found, so that the caller is not left waiting.
func refusal(line []byte, code int, message string) []byte {
	reply := map[string]any{"jsonrpc": "2.0", "error": map[string]any{"code": code, "message": message}}
	if len(line) > 1024 {
		line = slices.Concat(line[:512], line[len(line)-512:])
	}
	if m := idPattern.FindSubmatch(line); m != nil && json.Valid(slices.Concat(m[1], m[2])) {
		reply["id"] = json.RawMessage(slices.Concat(m[1], m[2]))
	}
	text, _ := json.Marshal(reply) // all of it is valid JSON
	return text
}

func (s *stdio) Write(_ context.Context, message jsonrpc.Message) error {
	text, err := jsonrpc.EncodeMessage(message)
	response, isReply := message.(*jsonrpc.Response)
	if err != nil {
		return err
	} else if !isReply {
		return s.writeLine(text)
	}
	// The id is free before the client sees the reply, and the reply is out before idle says so.
	s.writing.Lock()
	s.mu.Lock()
	group := s.waiting[response.ID]
	delete(s.waiting, response.ID)
	s.mu.Unlock()
	err = s.writeLocked(s.collect(group, text, 1))
	s.writing.Unlock()
	select {
	case s.replied <- struct{}{}:
	default:
	}
	return err
}

func (s *stdio) reply(group *batch, text []byte, settled int) error {
	return s.writeLine(s.collect(group, text, settled))
}

// collect returns the line to write for a reply: the reply itself, or its whole batch once that is complete.
func (s *stdio) collect(group *batch, text []byte, settled int) []byte {
	if group == nil {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if text != nil {
		group.replies = append(group.replies, text)
	}
	if group.left -= settled; group.left > 0 || len(group.replies) == 0 {
		return nil
	}
	return slices.Concat([]byte("["), bytes.Join(group.replies, []byte(",")), []byte("]"))
}

func (s *stdio) writeLine(text []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.writeLocked(text)
}

func (s *stdio) writeLocked(text []byte) error {
	if text == nil {
		return nil
	}
	_, err := s.out.Write(append(text, '\n'))
	return err
}

// idle returns a channel that closes once every call has had its reply.
func (s *stdio) idle() <-chan struct{} {
	idle := make(chan struct{})
	go func() {
		defer close(idle)
		for s.busy() {
			select {
			case <-s.replied:
			case <-s.closed:
				return
			}
		}
	}()
	return idle
}

func (s *stdio) busy() bool {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.waiting) > 0
}
