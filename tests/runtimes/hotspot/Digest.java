import java.security.MessageDigest;

/** On x86-64, the stub for SHA-512 aligns the stack pointer, and has a table in the frame pointer. */
public class Digest {
    static void spin(MessageDigest digest) {
        byte[] bytes = new byte[8];
        for (int i = 0; i < 20000; i++) digest.digest(bytes);
    }

    public static void main(String[] arguments) throws Exception {
        MessageDigest digest = MessageDigest.getInstance("SHA-512");
        spin(digest);
        System.out.println("ready");
        while (true) spin(digest);
    }
}
