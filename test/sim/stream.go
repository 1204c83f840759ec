package sim

import (
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator"
)

// A stream joins a worker to a leader. It keeps the order of messages, and loses only a suffix.
type stream struct {
	*world
	id       coordinator.SessionID
	process  *process
	to       *leader
	up, down lane
	// open says that the leader has welcomed the worker on it, and not hung up.
	open bool
}

// A lane is one direction of a stream.
type lane struct {
	clearAt time.Duration // when the last message arrives
	cut     bool
}

func (w *world) connect(p *process, l *leader, hello *metadv1.Hello) *stream {
	s := &stream{world: w, id: coordinator.SessionID(w.nextSerial()), process: p, to: l}
	l.streams[s.id] = s
	s.toLeader(coordinator.Attached{Session: s.id, Hello: hello})
	return s
}

func (s *stream) carry(l *lane, arrive func()) {
	l.clearAt = max(l.clearAt, s.now+s.delay(ms, s.weather.slowMessage))
	s.after(l.clearAt-s.now, func() {
		if !l.cut {
			arrive()
		}
	})
}

func (s *stream) toLeader(event coordinator.Event) {
	s.carry(&s.up, func() { s.to.do(func() { s.to.post(event) }) })
}

func (s *stream) toWorker(send coordinator.Send) {
	if s.open = !send.Close; send.Message != nil {
		s.audit.sent(s, send.Message)
		s.forgeAcks(send.Message)
		if s.onSend != nil {
			s.onSend(s.process, send.Message)
		}
	}
	s.carry(&s.down, func() {
		s.process.act(func() {
			if send.Message != nil {
				s.process.receive(s, send.Message)
			}
			if send.Close {
				s.process.hangUp(s)
			}
		})
	})
	if !send.Close && s.strikes(s.weather.brokenStream) {
		s.note("stream broken", s.process.name)
		s.after(s.upTo(2*ms), s.sever)
	}
}

// mute loses all that is on its way or yet to be sent, and tells neither end.
func (s *stream) mute() { s.up.cut, s.down.cut = true, true }

// sever is mute, except that both ends find out.
func (s *stream) sever() {
	s.mute()
	s.after(s.delay(ms, s.weather.slowMessage), func() { s.to.do(func() { s.to.post(coordinator.Detached{Session: s.id}) }) })
	s.after(s.delay(ms, s.weather.slowMessage), func() { s.process.act(func() { s.process.hangUp(s) }) })
}
