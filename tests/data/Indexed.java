/** A secret as an index, which C2 folds into addresses, in a method whose loop loses its poll. */
public class Indexed {
    static final int INDEX = Integer.getInteger("index");
    static volatile int flag;

    static Object swap(Object[] slots, byte[] bytes, int end) {
        for (int i = 0; i < end; i++) {
            if (i % 7 == flag) Loops.other(); else flag = 0;
        }
        Object old = slots[INDEX];
        slots[INDEX] = bytes;
        bytes[INDEX] = 'x';
        return old;
    }

    public static void main(String[] args) {
        Object[] slots = new Object[INDEX + 1];
        byte[] bytes = new byte[INDEX + 1];
        for (int i = 0; i < 12_000; i++) swap(slots, bytes, 8);
    }
}
