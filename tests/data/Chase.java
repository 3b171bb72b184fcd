/** Pointer-chasing loops, for C2 to compile and print. */
public class Chase {
    static final class Node {
        Node next;
        Node other;
        int value;
    }

    static int sum(Node n) {
        int total = 0;
        for (; n != null; n = n.next) {
            total += n.value;
        }
        return total;
    }

    static Node hop(Node n, int hops) {
        for (int i = 0; i < hops; i++) {
            n = n.next.other;
        }
        return n;
    }

    static Object label(Node n) {
        return n.next.value > 0 ? "odd" : n.other;
    }

    public static void main(String[] args) {
        Node[] ring = new Node[64];
        for (int i = 0; i < ring.length; i++) {
            ring[i] = new Node();
            ring[i].value = i & 1;
        }
        Node list = null;
        for (int i = 0; i < ring.length; i++) {
            ring[i].next = ring[(i + 1) % ring.length];
            ring[i].other = ring[(i + 7) % ring.length];
            Node head = new Node();
            head.next = list;
            list = head;
        }
        for (int i = 0; i < 20_000; i++) {
            label(hop(ring[i % ring.length], sum(list) + 40));
        }
    }
}
