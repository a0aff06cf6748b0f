import java.io.*;
import java.nio.charset.StandardCharsets;
import java.sql.*;
import java.util.*;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** Prints the table orders as psql -At does, and copies it into the table loaded. */
public class Client {
    public static void main(String[] args) throws Exception {
        try (Connection conn = DriverManager.getConnection(args[0], args[1], args[2]);
             Writer out = new BufferedWriter(new OutputStreamWriter(System.out, StandardCharsets.UTF_8))) {
            conn.setAutoCommit(false); // or the driver fetches all rows at once
            print(conn, out);
            copy(conn.unwrap(PGConnection.class).getCopyAPI());
            conn.commit();
        }
    }

    // From its fifth run the statement is prepared on the server, and its rows come in binary.
    static void print(Connection conn, Writer out) throws Exception {
        try (PreparedStatement page = conn.prepareStatement("SELECT * FROM orders WHERE (id - 1) / 2000 = ? ORDER BY id")) {
            page.setFetchSize(500);
            for (int number = 0; number < 10; number++) {
                page.setInt(1, number);
                try (ResultSet rows = page.executeQuery()) {
                    while (rows.next()) {
                        out.write(format(rows));
                    }
                }
            }
        }
    }

    static String format(ResultSet row) throws SQLException {
        StringJoiner line = new StringJoiner("|", "", "\n");
        for (int column = 1; column <= row.getMetaData().getColumnCount(); column++) {
            line.add(Objects.toString(row.getString(column), ""));
        }
        return line.toString();
    }

    static void copy(CopyManager copier) throws Exception {
        ByteArrayOutputStream rows = new ByteArrayOutputStream();
        copier.copyOut("COPY orders TO STDOUT", rows);
        copier.copyIn("COPY loaded FROM STDIN", new ByteArrayInputStream(rows.toByteArray()));
    }
}
