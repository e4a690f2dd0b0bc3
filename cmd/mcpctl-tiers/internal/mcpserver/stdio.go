package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// maxLine leaves room for a prompt of 1 MiB in which every byte is escaped.
	maxLine = 7 << 20
	// maxEnvelope limits all of a line but a tool's arguments. The SDK decodes that part in full, and many small
	// objects then take a hundred times their size.
	maxEnvelope = 256 << 10
)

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
	waiting map[jsonrpc.ID]callState // the calls that have no reply yet
	replied chan struct{}            // gets a signal after a reply
}

type callState int

const (
	running   callState = iota
	listening           // a subscription, which has no reply for as long as the session lasts
	cancelled           // the client wants no reply, but the SDK will still write one
)

func newStdio(in io.Reader, out io.Writer) *stdio {
	s := &stdio{
		messages: make(chan jsonrpc.Message), ended: make(chan struct{}), closed: make(chan struct{}),
		out: out, waiting: map[jsonrpc.ID]callState{}, replied: make(chan struct{}, 1),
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

// accept passes a line's message on to the SDK, or answers it with an error.
func (s *stdio) accept(line []byte) {
	message, code, err := decode(line)
	if err == nil {
		code, err = jsonrpc.CodeInvalidRequest, s.track(message)
	}
	if err != nil {
		_ = s.writeLine(refusal(line, code, err.Error())) // a broken output ends the session at the next reply
		return
	}
	select {
	case s.messages <- message:
	case <-s.closed:
	}
}

func decode(line []byte) (_ jsonrpc.Message, code int, _ error) {
	var head struct {
		ID, Method, Result, Error json.RawMessage
		Params                    struct{ Arguments json.RawMessage }
	}
	if err := json.Unmarshal(line, &head); errors.As(err, new(*json.SyntaxError)) {
		return nil, jsonrpc.CodeParseError, errors.New("expected one JSON value on each line")
	}
	if line[0] == '[' {
		return nil, jsonrpc.CodeInvalidRequest, errors.New("expected one request on each line: MCP no longer has batches")
	}
	if len(line)-len(head.Params.Arguments) > maxEnvelope {
		return nil, jsonrpc.CodeInvalidRequest, fmt.Errorf("apart from a tool's arguments, the line is longer than the limit of %d KiB", maxEnvelope>>10)
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil || head.Method == nil && head.Result == nil && head.Error == nil {
		return nil, jsonrpc.CodeInvalidRequest, errors.New(`expected a JSON-RPC request: an object with "jsonrpc": "2.0" and a method`)
	}
	if head.Method != nil && head.ID != nil && !usableID(head.ID) {
		return nil, jsonrpc.CodeInvalidRequest, errors.New("expected an id that is a string, or an integer of at most 53 bits")
	}
	return message, 0, nil
}

// track records a new call, or the cancellation of one.
func (s *stdio) track(message jsonrpc.Message) error {
	request, ok := message.(*jsonrpc.Request)
	if !ok {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch _, taken := s.waiting[request.ID]; {
	case taken:
		return errors.New("a call with this id is still under way")
	case request.IsCall() && request.Method == "subscriptions/listen":
		s.waiting[request.ID] = listening
	case request.IsCall():
		s.waiting[request.ID] = running
	case request.Method == "notifications/cancelled":
		var params struct{ RequestID any }
		_ = json.Unmarshal(request.Params, &params) // a malformed cancellation matches no call
		id, _ := jsonrpc.MakeID(params.RequestID)
		if _, ok := s.waiting[id]; ok {
			s.waiting[id] = cancelled
		}
	}
	return nil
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
	// Free the id before the client can see the reply and reuse it. Hold writing, so that idle waits until the reply is out.
	s.writing.Lock()
	s.mu.Lock()
	state := s.waiting[response.ID]
	delete(s.waiting, response.ID)
	s.mu.Unlock()
	if state != cancelled {
		err = s.writeLocked(text)
	}
	s.writing.Unlock()
	select {
	case s.replied <- struct{}{}:
	default:
	}
	return err
}

func (s *stdio) writeLine(text []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.writeLocked(text)
}

func (s *stdio) writeLocked(text []byte) error {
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
	return slices.ContainsFunc(slices.Collect(maps.Values(s.waiting)), func(state callState) bool { return state != listening })
}
