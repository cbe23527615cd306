from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.net.reply import ReplyReader
from crawlerproj.net.transfer import new_request

HEADS = [
    b"HTTP/1.1 200 OK\r\nX-A: 1\r\n 2\r\nContent-Length: 4\r\n\r\nbody",
    b"HTTP/1.0 200 OK\nx-a : 1 2\nContent-Length: 4\n\nbody",
    b"HTTP/1.1 100 X\r\n\r\nHTTP/1.1 200 OK\r\nX-A: 1 2\r\nTransfer-Encoding: chunked\r\n\r\n"
    b"4\r\nbody\r\n0\r\n\r\n",
]


@given(st.sampled_from(HEADS), st.integers(1, 60))
def test_a_reply_reads_the_same_however_it_is_cut_into_packets(data, step):
    reader = ReplyReader(new_request("http://a.test/", None)[1], "http://a.test/", head=False)
    for start in range(0, len(data), step):
        assert not reader.complete
        reader.feed(data[start : start + step])
    assert (reader.complete, reader.status, reader.body()) == (True, 200, b"body")
    assert (reader.headers[b"X-A"], reader.received) == ([b"1 2"], len(data))
