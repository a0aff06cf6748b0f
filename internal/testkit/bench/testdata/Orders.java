import java.sql.*;
import java.util.Scanner;

/** Prints the orders in each range of ids that it reads, through JDBC. */
public class Orders {
    static final String QUERY =
        "SELECT id, customer_id, status, total, created_at, email, note FROM orders WHERE id BETWEEN ? AND ? ORDER BY id";

    public static void main(String[] args) throws SQLException {
        String url = "jdbc:postgresql://127.0.0.1:" + args[0] + "/postgres?user=postgres&sslmode=disable";
        try (Connection conn = DriverManager.getConnection(url); Scanner ids = new Scanner(System.in)) {
            while (ids.hasNextInt()) {
                print(conn, ids.nextInt(), ids.nextInt());
            }
        }
    }

    static void print(Connection conn, int first, int last) throws SQLException {
        try (PreparedStatement statement = conn.prepareStatement(QUERY)) {
            statement.setInt(1, first);
            statement.setInt(2, last);
            ResultSet rows = statement.executeQuery();
            while (rows.next()) {
                for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
                    System.out.println(rows.getObject(column));
                }
            }
        }
    }
}
